# Run with: datahub-actions actions run -c drift.yml
name: downwind_drift

source:
  type: kafka
  config:
    connection:
      bootstrap: ${KAFKA_BOOTSTRAP_SERVER:-localhost:9092}
      schema_registry_url: ${SCHEMA_REGISTRY_URL:-http://localhost:8080/schema-registry/api/}
      consumer_config:
        # The runner's 10 seconds are too few for a walk of a large catalog.
        max.poll.interval.ms: "900000"

filters:
  - type: event_type
    config:
      filter:
        MetadataChangeLogEvent_v1:
          event:
            - { entityType: glossaryTerm, aspectName: glossaryTermInfo }
            - { entityType: structuredProperty, aspectName: propertyDefinition }
            - { entityType: dataContract, aspectName: dataContractProperties }
            - { entityType: assertion, aspectName: assertionInfo }

# The catalog is found as on the command line: downwind.toml, then DATAHUB_GMS_URL and DATAHUB_GMS_TOKEN.
action:
  type: downwind_drift
  config:
    write: true
    notify: false # true posts to SLACK_WEBHOOK_URL

options:
  retry_count: 2
