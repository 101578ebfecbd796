@time = TIMESTAMP '2024-03-10 02:30:00' ; TIMESTAMP '2024-11-03 01:30:00' ; TIMESTAMP '2024-11-03 09:30:00Z' ; TIMESTAMP '1850-01-01 00:00:00' ; TIMESTAMP '2150-07-01 00:00:00' ; TIMESTAMP_NTZ '2024-03-10 02:30:00' ; DATE '2024-03-10'
SET TIME ZONE 'America/Los_Angeles'
CAST(@time AS STRING)
unix_timestamp(@time)
hour(@time)
date_format(@time, 'yyyy-MM-dd HH:mm XXX')
date_format(@time, 'z')
CAST(@time + INTERVAL 1 DAY AS STRING)
CAST(@time + INTERVAL 24 HOURS AS STRING)
unix_timestamp(date_trunc('HOUR', @time))
unix_timestamp(date_trunc('DAY', @time))
(@time) - TIMESTAMP '2024-03-09 12:00:00'
timestampdiff(HOUR, TIMESTAMP '2024-03-09 12:00:00', @time)
CAST(timestampadd(HOUR, 25, @time) AS STRING)
to_json(array(@time))
months_between(@time, DATE '2024-01-15')
sequence(TIMESTAMP '2024-03-09 12:00:00', TIMESTAMP '2024-03-11 12:00:00', INTERVAL 1 DAY)
@zone = 'Asia/Kathmandu' ; 'GMT+8' ; '-3' ; '+05:30:15' ; 'EST' ; 'BST' ; 'AET' ; 'CET' ; 'utc' ; '+19:00' ; 'Etc/GMT+5' ; 'Nowhere'
from_utc_timestamp(TIMESTAMP '2024-07-01 00:00:00', @zone)
