select
    date(pickup_datetime) as trip_date,
    count(*) as trip_count,
    sum(fare + tip + tolls) as revenue
from {{ ref('staging_trips') }}
group by 1
