import json

import pytest

from tests.mlcode.reading import models_in, places, reads

SCRIPT = """con <- dbConnect(Postgres(), password = "hunter2")
flags <- dbGetQuery(con, "select * from flags")
users <- dbGetQuery(con, glue("
  select age, churned from {db}.mart.users where day > '{day}'
"))
train <- users %>%
  filter(age > 18)  # adults
model <- glm(churned ~ age, data = train)
today <- tbl(con, in_schema("mart", "today")) |> collect()
today$score <- predict(model, today)
dbWriteTable(con, "scores", today)
dbWriteTable(con, "seen", flags)
"""


def test_variables_are_followed_to_the_fit_and_from_the_prediction(tmp_path):
    model = models_in(tmp_path, {"churn/01-train.R": SCRIPT})["churn"]
    assert (model.site.line, model.label) == (8, "churned")
    assert reads(model) == [
        ("training", "select age, churned from mart.users where day > '?'"),
        ("serving", "mart.today"),
    ]
    assert places(model.outputs) == {"scores": "churn/01-train.R:11"}
    assert "hunter2" not in repr(model)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ('d <- dbReadTable(con, "users")', ["users"]),
        ('q <- "select * from users"\nd <- DBI::dbGetQuery(con, q)', ["users"]),
        ('d <- dbGetQuery(con, paste0("select * from ", db, ".mart.users"))', ["mart.users"]),
        ('d <- dbReadTable(con, "old")\nd <- dbReadTable(con, "new")', ["new"]),
        ("d <- dbGetQuery(con, query)", []),
    ],
)
def test_reads(tmp_path, read, expected):
    model = models_in(tmp_path, {"a.R": f"{read}\nm <- lm(y ~ x, d)"})["a"]
    assert [read.table for read in model.reads] == expected
    assert bool(model.unnamed) is not bool(expected)


def test_only_the_chunks_of_a_document_are_code(tmp_path):
    text = "We don't use lm(y ~ x).\n\n```{r}\nd <- tbl(con, 'users')\nm <- lm(y ~ x, d)\n```\n"
    model = models_in(tmp_path, {"a.qmd": text, "b.Rmd": "Call lm(y ~ x).", "c.R": "# lm(y ~ x)"})
    assert [(str(found.site), reads(found)) for found in model.values()] == [("a.qmd:5", [("training", "users")])]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [("# adults", "# grown", True), ("train <-", "print(1)\ntrain  <-", True), ("> 18", "> 21", False)],
)
def test_the_digest_is_of_what_feeds_the_fit(tmp_path, old, new, same):
    before, after = (models_in(tmp_path, {"a.R": text})["a"] for text in (SCRIPT, SCRIPT.replace(old, new)))
    assert (before.digest == after.digest) is same


def test_models_of_one_name_are_told_apart_by_their_folders(tmp_path):
    files = dict.fromkeys(["east/demand.R", "west/demand.R"], "m <- lm(y ~ x, d)")
    assert list(models_in(tmp_path, files)) == ["east.demand", "west.demand"]


def test_a_notebook_in_r_is_read_as_r(tmp_path):
    cells = [{"cell_type": "code", "source": SCRIPT.splitlines(keepends=True)}]
    notebook = json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": "R", "name": "ir"}}}, indent=1)
    (script,), (found,) = (
        models_in(tmp_path / name, {name: text}).values() for name, text in (("a.R", SCRIPT), ("a.ipynb", notebook))
    )
    assert reads(found) == reads(script)
    assert "glm(" in notebook.splitlines()[found.site.line - 1]


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ("predict(model, today)", 'predict(model, today, type = "response")', True),
        ('dbWriteTable(con, "scores"', 'today$leaves <- today$score > 0.7\ndbWriteTable(con, "scores"', True),
        ('dbWriteTable(con, "scores"', 'print(today)  # to see\ndbWriteTable(con, "scores"', False),
    ],
)
def test_an_edit_on_the_way_to_the_table_of_predictions(tmp_path, old, new, differs):
    before, after = (
        models_in(tmp_path / side, {"churn.R": text})["churn"]
        for side, text in (("base", SCRIPT), ("head", SCRIPT.replace(old, new)))
    )
    assert (before.digest == after.digest, before.scoring_digest != after.scoring_digest) == (True, differs)


def test_data_is_followed_through_files_from_script_to_script(tmp_path):
    files = {
        "risk/queries.R": 'today <- "select amount from applications"',
        "risk/1_pull.R": 'source("queries.R")\nloans <- dbReadTable(con, "loans")\n'
        "loans |> write_parquet(paths$input$loans)\n"
        'write.csv(dbGetQuery(con, today), "today.csv")\nwrite.csv(dbReadTable(con, "staff"), "staff.csv")',
        "risk/2_fit.R": 'model <- glm(bad ~ amount, data = read_parquet(paths$input$loans))\nsaveRDS(model, "fit.rds")',
        "risk/3_score.R": 'risks <- predict(readRDS("fit.rds"), read.csv("today.csv"))\n'
        'dbWriteTable(con, "risks", risks)',
        "risk/4_letters.R": 'branches <- dbReadTable(con, "branch_offices")',
    }
    (model,) = models_in(tmp_path, files).values()
    assert reads(model) == [("training", "loans"), ("serving", "select amount from applications")]
    assert (list(model.outputs), model.mentions) == (["risks"], {})


def test_what_a_scoring_script_joins_to_the_predictions_that_it_saves_is_an_input(tmp_path):
    files = {
        "risk/fit.R": 'model <- glm(bad ~ amount, data = dbReadTable(con, "loans"))\nsaveRDS(model, "fit.rds")',
        "risk/score.R": 'risks <- predict(readRDS("fit.rds"), dbReadTable(con, "applications"))\n'
        'write.csv(risks * dbReadTable(con, "rates"), "risks.csv")\nwrite.csv(dbReadTable(con, "staff"), "staff.csv")',
    }
    (model,) = models_in(tmp_path, files).values()
    assert reads(model) == [("training", "loans"), ("serving", "applications"), ("serving", "rates")]


@pytest.mark.parametrize(
    ("step", "counts"),
    [
        ("train$age[train$age < 1] <- 0", True),
        ("train$age[train$age == 1] = NA", True),
        ("names(train)[1] <- 'age'", True),
        ("train %>% filter(age > 1) -> train", True),
        ("for (c in columns) train[[c]] <- train[[c]] * 1", True),
        ("if (is_strict) {\n train = train[train$age > 1, ]\n}", True),
        ("x <- 0; train <- train * 1", True),
        ("train[age < 1, age := 0]", True),
        ("train[, `:=`(age = 1)]", True),
        ("setnafill(train, fill = 1)", True),
        ('train <- sqldf("select age from train where age > 1")', True),
        ('train <- dbGetQuery(con, paste0("select age from users where age > 1 ", more, " limit 5"))', True),
        ('train <- dbGetQuery(con, "select age from users where age > 1")', False),  # compared as SQL
        ("plot(train = train, col = 1)", False),
        ("sizes[nrow(train)] <- 1", False),
        ("report$train <- 1", False),
        ("show <- function(x) {\n train <- x * 1\n}", False),
    ],
)
def test_every_way_to_alter_the_data_is_in_the_digest(tmp_path, step, counts):
    before, after = (
        models_in(tmp_path / side, {"churn.R": SCRIPT.replace("model <- ", f"{text}\nmodel <- ")})["churn"]
        for side, text in (("base", step), ("head", step.replace("1", "9")))
    )
    assert (before.digest != after.digest) == counts


@pytest.mark.parametrize(
    ("sourcing", "is_sourced"),
    [
        ('purrr::walk(list.files("R/", "\\\\.R$", full.names = TRUE), source)', True),
        ('for (f in list.files(here("R"), pattern = "*.R")) source(f)', True),
        ('found <- Sys.glob("R/*.R")\nlapply(found, source)', True),
        ("targets::tar_source()", True),
        ("devtools::load_all()", True),
        ('source("setup.R")', True),
        ('lapply(list.files("R"), print)', False),
        ('lapply(list.files("plots"), source)', False),
    ],
)
def test_the_functions_that_a_script_sources_are_its_code(tmp_path, sourcing, is_sourced):
    files = {
        "jobs/eta.R": f"{sourcing}\nm <- lm(y ~ x, cleaned(d))",
        "jobs/setup.R": 'source("R/clean.R")',
        "R/clean.R": "cleaned <- function(d) d[d$x > 0, ]",
        "R/other.R": "unused <- function(d) d",
    }
    assert models_in(tmp_path, files)["eta"].files == ("jobs/eta.R", *["R/clean.R"] * is_sourced)


@pytest.mark.parametrize(
    ("fit", "more", "including", "is_model"),
    [
        ("glm", "", "", False),
        ("ranger", "", "", True),
        ("glm", "predict(m, today)", "", True),
        ("glm", 'saveRDS(m, "m.rds")', "", True),
        ("glm", 'weights <- coef(m)\ndbWriteTable(con, "weights", weights)', "", True),
        ("glm", "add_predictions(today, m)", "", True),
        ("glm", 'rio::export(coef(m), "weights.csv")', "", True),
        ("glm", 'save.image("all.RData")', "", True),
        ("glm", "", "predict(m, today)", True),
    ],
)
def test_a_regression_that_a_report_only_shows_is_no_model(tmp_path, fit, more, including, is_model):
    files = {
        "_stats.qmd": f"```{{r}}\nm <- {fit}(y ~ x, d)\nm %>% broom::tidy()\n{more}\n```\n",
        "report.qmd": f"{{{{< include _stats.qmd >}}}}\n```{{r}}\n{including}\n```\n",
    }
    assert bool(models_in(tmp_path, files)) == is_model
