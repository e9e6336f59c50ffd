name: taxi
profile: taxi

models:
  taxi:
    +materialized: table
