"""Other tools' files and servers, read as DataHub aspects.

DataHub's own connectors drop facts that are needed to join a column to a model. MLflow's drops the source of a run's
input, the signature and the aliases, and Feast's drops field mappings and services. So these options are worth using
even if you have DataHub.

- `--dbt`. Takes: A project folder or `manifest.json`; dbt need not be installed. Reads: Models, seeds, snapshots,
  sources, column lineage, rendered SQL, exposures, owners, tags, descriptions, freshness settings.
- `--mlflow`. Takes: The URL of a tracking server. Reads: Versions, aliases, stages, runs and their parents, the script
  and commit, inputs with source, context and schema, signatures, the parameters and tags of logged models, Feast
  references, owners (tag `owner` or `team`).
- `--feast`. Takes: A repository, a registry file, or the output of `feast registry-dump`. Reads: Batch, stream,
  on-demand and label views, sources, the upstream views of push sources, `field_mapping`, services and their names for
  views, owners.

Each option can be repeated. Loading again stores only what has changed, and marks as removed whatever the source no
longer has. Assets get the URNs that DataHub's connectors would give them, in the environment that is set under
`[lineage]`.

- dbt. Load the base of a pull request, and not its head. The columns of a source are known if `target/catalog.json`
  exists. With no profile, the database and schema of a model are not known, so only the end of its name is matched.
- MLflow. Credentials come from `MLFLOW_TRACKING_TOKEN`, from `MLFLOW_TRACKING_USERNAME` and `MLFLOW_TRACKING_PASSWORD`,
  or from `~/.mlflow/credentials`. `MLFLOW_WORKSPACE` and MLflow's TLS variables apply too. AWS SigV4, authentication
  plugins, `databricks` URIs and SageMaker ARNs are not supported. The only file of a model that is fetched is
  `MLmodel`, which is YAML. If a run logged no training data, or only data to evaluate on, its parent run's data is
  used.
- Feast. Feast need not be installed, and your feature definitions are never run, so run `feast apply` first. File and
  SQL registries are read in place. For any other kind, give a dump. A transformed feature may depend on any input of
  its view. A label view counts as a model's training data if the run asked for it, or if the model's signature is the
  rest of that view's service.

These options write to a DataHub server only with `--write`. An entity that a connector already describes is left as it
is, in either kind of catalog. downwind keeps the extra facts in records of its own, which no connector overwrites. The
entities that downwind creates have the custom property `downwind_origin`, and any owners and tags that people add to
them are kept.

You can load a file that DataHub's `file` sink wrote, a datapack folder with an `index.json`, or a folder of JSON files,
which are read in order of name. A file is a JSON list or has one record on each line. It is streamed, so it can be of
any size, but one record may be at most 32 MiB and 100 levels deep.

A `.yml` or `.yaml` file is read as DataHub's business glossary. Its nodes, terms, relations and owners get the URNs
that DataHub gives them without `enable_auto_id`. Links and domains are left out. Each load that changes a term adds a
version for `drift` to judge.

A load into the embedded catalog is one transaction. After a bad record, a full disk or a kill, the catalog is as it
was. Loading the same files again changes nothing. Several processes can share the file, and one waits up to two minutes
for another's load. Stored formats says how each kind of record is applied.

`catalog export` writes every version of every record, oldest first. Both `catalog load` and DataHub's `file` source can
read the result.

A load into a server is not one transaction. It stops at the first record that is refused and names it, and the records
before that one stay. Kinds of record that the server's release does not have are skipped, with a warning for each. The
server stamps its own actor and time on each version.
"""
