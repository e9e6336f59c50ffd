sources:
  - name: meters
    schema: main
    tables:
      - name: raw_trips
        description: One row for each trip, as the taxi's meter sent it.
        columns:
          - name: trip_id
            data_tests: [unique]
