name: downwind
description: Name the ML models and dashboards that a SQL change, a stale table or a changed definition reaches.
branding:
  icon: wind
  color: blue

inputs:
  check:
    description: review, freshness or drift.
    default: review
  project:
    description: For a review, the folder of the dbt project or of the SQL files.
    default: ""
  fail-on:
    description: Fail at this severity or above (low, medium, high, critical), or never.
    default: ""
  comment:
    description: For a review, comment on the pull request.
    default: "true"
  write:
    description: Record findings in the catalog, and resolve those that are over.
    default: "false"
  notify:
    description: Post new and resolved findings to the Slack webhook in SLACK_WEBHOOK_URL.
    default: "false"
  load:
    description: >-
      Arguments for `catalog load`, one on each line. With them, the check uses a catalog that is built in the job,
      at .downwind/catalog.db.
    default: ""
  arguments:
    description: Further arguments for the command, one on each line.
    default: ""
  extras:
    description: The extras to install, with commas between them, such as datahub,llm,snowflake.
    default: datahub
  token:
    description: The token that writes the comment, and on a schedule asks which requests are closed.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 passed, 1 a finding at or above fail-on, 2 could not run, 3 gaps.
    value: ${{ steps.check.outputs.exit-code }}
  select:
    description: For a review of a dbt project, the models to give `dbt build --select`. Empty if there are none.
    value: ${{ steps.check.outputs.select }}
  full-refresh:
    description: Those of them that need `--full-refresh`.
    value: ${{ steps.check.outputs.full_refresh }}

# Inputs reach the scripts only as variables. Inside `run`, an expression would be pasted in as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        # The newest, since downwind parses a repository's Python with the one that it runs on.
        python-version: "3.15"
        update-environment: false

    - id: install
      name: Install downwind
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # setup-python exports this only along with PATH. Without it, Python starts only on GitHub's own runners.
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        # -I keeps modules in the pull request's own files from being imported.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/downwind"
        bin="$RUNNER_TEMP/downwind/bin"
        if [[ $RUNNER_OS == Windows ]]; then bin="$RUNNER_TEMP/downwind/Scripts"; fi
        "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        echo "program=$bin/downwind" >> "$GITHUB_OUTPUT"

    - id: check
      name: Run downwind
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PROGRAM: ${{ steps.install.outputs.program }}
        CHECK: ${{ inputs.check }}
        PROJECT: ${{ inputs.project }}
        FAIL_ON: ${{ inputs.fail-on }}
        COMMENT: ${{ inputs.comment }}
        WRITE: ${{ inputs.write }}
        NOTIFY: ${{ inputs.notify }}
        LOAD: ${{ inputs.load }}
        ARGUMENTS: ${{ inputs.arguments }}
        CLOSED: ${{ github.event.pull_request.state == 'closed' }}
        SECRET_SOURCE: ${{ github.secret_source }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        trap 'echo "exit-code=$?" >> "$GITHUB_OUTPUT"' EXIT
        refuse() { echo "::error::$1"; exit 2; }
        add_lines() {
          while read -r line; do
            if [[ $line ]]; then command+=("$line"); fi
          done <<< "$1"
        }
        on() {
          case $2 in
            true | True | TRUE) return 0 ;;
            false | False | FALSE | "") return 1 ;;
            *) refuse "The input $1 must be true or false." ;;
          esac
        }

        catalog=()
        load() {
          command=()
          add_lines "$1"
          if [[ ${#command[@]} == 0 ]]; then return; fi
          "$PROGRAM" catalog load --catalog .downwind/catalog.db "${command[@]}" || return
          catalog=(--catalog .downwind/catalog.db)
        }
        load_without() {
          local warning="MLflow's models are not checked: $2"
          echo "::warning::$warning"
          printf '**%s**\n\n' "$warning" >> "$GITHUB_STEP_SUMMARY"
          load "$(grep -Ev -e "$1" <<< "$LOAD" || true)"
        }

        if [[ $CHECK == review && ${GITHUB_EVENT_NAME:-} == schedule && $ARGUMENTS != *--base* ]]; then
          # There is no change to review. GitHub runs nothing for a request that is closed with a conflict.
          command=("$PROGRAM" findings sweep)
          add_lines "$(sed -nE '/^ *--(catalog|config)=/p; /^ *--(catalog|config) *$/{N;p;}' <<< "$ARGUMENTS")"
          if ! on write "$WRITE"; then command+=(--dry-run); fi
          if on notify "$NOTIFY"; then command+=(--notify); fi
          "${command[@]}"
          exit
        fi

        if [[ $LOAD && $CLOSED != true ]]; then
          mlflow='^[[:space:]]*--mlflow='
          if grep -Eq -e "${mlflow}[[:space:]]*$" <<< "$LOAD"; then
            load_without "${mlflow}[[:space:]]*$" "its URI is empty."
          elif [[ $SECRET_SOURCE =~ ^(None|Dependabot)$ ]] && grep -Eq -e "$mlflow" <<< "$LOAD"; then
            load "$LOAD" || load_without "$mlflow" "it cannot be read without secrets, which forks and Dependabot lack."
          else
            load "$LOAD"
          fi
        fi

        command=("$PROGRAM" "$CHECK" "${catalog[@]}")
        if [[ $FAIL_ON ]]; then command+=(--fail-on "$FAIL_ON"); fi
        if on write "$WRITE"; then command+=(--write); fi
        if on notify "$NOTIFY"; then
          if [[ $CHECK == review && -z ${SLACK_WEBHOOK_URL:-} ]]; then
            echo "::warning::Slack is not notified: SLACK_WEBHOOK_URL is empty, as it is for a fork."
          else
            command+=(--notify)
          fi
        fi
        add_lines "$ARGUMENTS"

        case $CHECK in
          review)
            command+=(--rebuild-output "$GITHUB_OUTPUT")
            if on comment "$COMMENT"; then command+=(--comment); fi
            if [[ $CLOSED == true ]]; then command+=(--closed); fi
            if [[ $PROJECT ]]; then command+=(-- "$PROJECT"); fi
            "${command[@]}"
            ;;
          freshness | drift)
            if [[ $ARGUMENTS == *--format* ]]; then
              "${command[@]}"
            else
              "${command[@]}" --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
            fi
            ;;
          *) refuse "The input check must be review, freshness or drift." ;;
        esac
