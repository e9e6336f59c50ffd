"""What people call each type of entity in a catalog."""

# In the order in which a reader wants to hear of them.
NOUNS = {
    "mlModel": "ML model",
    "dashboard": "dashboard",
    "chart": "chart",
    "metric": "metric",
    "savedQuery": "saved query",
    "semanticModel": "semantic model",
    "mlFeatureTable": "feature table",
    "mlModelGroup": "model group",
    "mlModelDeployment": "deployment",
    "mlFeature": "feature",
    "mlPrimaryKey": "feature key",
    "dataset": "table",
    "dataJob": "job",
    "dataFlow": "pipeline",
    "dataProcessInstance": "run",
    "dataProduct": "data product",
    "glossaryTerm": "term",
    "structuredProperty": "property",
    "dataContract": "contract",
}
