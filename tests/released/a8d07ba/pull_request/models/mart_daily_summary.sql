with trips as (
    select
        date(pickup_datetime) as trip_date,
        fare + tip + tolls as paid
    from {{ ref('staging_trips') }}
)

select
    trip_date,
    count(*) as trip_count,
    sum(paid) as revenue
from trips
group by trip_date
