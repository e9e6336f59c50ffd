taxi:
  target: prod
  outputs:
    prod:
      type: sqlite
      database: database
      schema: main
      schemas_and_paths:
        main: warehouse.db
      schema_directory: .
      threads: 1
