-- The shop's sources, with NULLs, orphans, repeats and ties. On one thread, the seed makes every run the same.
select setseed(0.5);
create schema main_raw;
create temp macro upto(n) as 1 + floor(random() * n)::integer;
create temp macro pick(choices) as choices[upto(len(choices))];
create temp macro maybe(value) as case when random() > 0.1 then value end;
create temp macro moment() as timestamp '2022-12-01' + to_hours(6 * upto(2300));

create table main_raw.customers as
select id::integer as id, maybe(pick(['u', ' U']) || id || pick(['@example.com', '@Example.ORG '])) as email,
    maybe(pick(['Ada', 'Bo', 'Cy'])) as first_name, maybe(pick(['Ng', 'Oz'])) as last_name,
    maybe(pick(['us', 'US', 'de', 'FR'])) as country, maybe(random() < 0.5) as marketing_opt_in,
    maybe(random() < 0.1) as is_test, moment() as created_at, timestamp '2024-01-15' + to_months(copy::integer) as updated_at
from range(1, 101) as ids(id), range(3) as copies(copy)
where copy <= id % 3;

create table main_raw.products as
select id::integer as id, pick(['Mug ', 'lamp ', 'Rug ']) || id as name,
    maybe(pick(['home', 'toys', 'garden', 'other'])) as category, upto(9000) as price_cents,
    maybe(upto(4000)) as cost_cents, maybe(random() < 0.75) as is_active
from range(1, 51) as ids(id);

create table main_raw.orders as
select * exclude (hours, is_deleted), maybe(ordered_at + to_hours(hours)) as shipped_at, is_deleted
from (
    select id::integer as id, maybe(upto(110)) as customer_id,
        maybe(pick(['placed', 'shipped', 'Shipped', 'delivered', 'cancelled', 'CANCELLED', 'returned'])) as status,
        maybe(pick(['web', 'app', 'store'])) as channel, pick([null, null, 'SAVE10', 'vip', ' ']) as coupon_code,
        maybe(pick([0, 499, 1250])) as shipping_cents, moment() as ordered_at, upto(150) as hours,
        maybe(random() < 0.1) as is_deleted
    from range(1, 301) as ids(id)
);

create table main_raw.order_items as
select id::integer as id, maybe(upto(330)) as order_id, maybe(upto(55)) as product_id,
    maybe(pick([-1, 0, 1, 1, 1, 2, 3, 5])) as quantity, maybe(pick([0, 4000, 12500, upto(9999)])) as unit_price_cents,
    maybe(pick([0, 0, 0.1, 0.25, 1]))::decimal(4, 2) as discount_pct
from range(1, 601) as ids(id);

create table main_raw.payments as
select id::integer as id, maybe(upto(330)) as order_id, maybe(pick(['card', 'paypal', 'voucher', 'wire'])) as method,
    maybe(pick(['captured', 'captured', 'settled', 'failed', 'pending'])) as status,
    maybe(pick([0, 5000, upto(200) - 100, upto(30000)])) as amount_cents, maybe(moment()) as paid_at
from range(1, 451) as ids(id);

create table main_raw.refunds as
select id::integer as id, maybe(upto(330)) as order_id, maybe(pick(['damaged', 'late', 'goodwill'])) as reason,
    maybe(pick([1000, upto(9000)])) as amount_cents, maybe(moment()) as refunded_at
from range(1, 151) as ids(id);
