select
    trip_id,
    pickup_datetime,
    zone_id,
    meters / 1609.34 as distance,
    fare,
    tip,
    tolls
from {{ source('meters', 'raw_trips') }}
where fare > 0
