"""The thresholds that all rules share. A rule has a number of its own only where none of these means it."""

from datetime import timedelta

# What counts as evidence.
CHANCE = 0.002  # what is less likely did not happen by chance: a daily check meets it less than once a year
SIGMAS = 5  # real data has longer tails than the bell curve, for which three would do
FEW_ROWS = 5  # the usual least count on which to test a share
ACCIDENTS = 2  # so many outages in a history are not yet a habit

# Shares, of rows or of periods.
NEGLIGIBLE = 0.02  # late rows and stray values come to this much in healthy data
SLIGHT = 0.1  # as much as a steady feed moves by itself; SIGMAS of it are half of the whole
SELDOM = 0.2  # more than one day a week, and less than two
MOST_OF = 0.7  # over twice as much as all the rest
NEARLY_ALL = 1 - SLIGHT

# Changes of size.
SCALE = 0.25  # under the smallest common change of unit, which is 1.6 from miles to kilometres
TENFOLD = 10 * NEARLY_ALL  # a slipped decimal point, less room for noise

# Lengths of time.
FEWEST_PERIODS = 7  # to learn anything from: each day of the week once
FORTNIGHT = 2 * FEWEST_PERIODS
LONG_HOLIDAY = 3  # working days
NIGHTLY_RUN = timedelta(hours=6)  # from midnight to the morning by which it has run
SETTLING = timedelta(days=2)  # a row may come, or be filled in, up to a night after its day is over
LONG_AGO = timedelta(days=400)  # every season has come round, so no feed pauses and no plan reaches for longer
