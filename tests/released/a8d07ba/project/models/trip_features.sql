select
    trips.trip_id,
    trips.pickup_datetime,
    trips.distance,
    zones.avg_distance,
    days.trip_count,
    trips.fare,
    trips.tip
from {{ ref('staging_trips') }} as trips
left join {{ ref('zone_stats') }} as zones on zones.zone_id = trips.zone_id
left join {{ ref('mart_daily_summary') }} as days on days.trip_date = date(trips.pickup_datetime)
