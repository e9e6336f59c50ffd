select
    zone_id,
    max(pickup_datetime) as last_pickup,
    avg(distance) as avg_distance
from {{ ref('staging_trips') }}
group by zone_id
