@pattern = y ; yy ; yyyyy ; M/L ; MMM ; MMMM ; MMMMM ; d D DDD ; E EEEE ; F ; Q QQ QQQ QQQQ ; G GGGG ; a h K k ; H:m:s ; S SSS SSSSSSSSS ; VV ; z ; zzzz ; O ; OOOO ; X XX XXX XXXX XXXXX ; x xxx xxxxx ; Z ZZZZ ZZZZZ ; YYYY ; w ; u ; e ; A ; ddd ; aa ; yyyy[-MM[-dd]] ; yyyy\'T\'\'\' ; #
date_format(TIMESTAMP '2024-03-15 00:07:09.012345', '@pattern')
@pair = '20240305', 'yyyyMMdd' ; '2024035', 'yyyyMMd' ; '20240305140709123', 'yyyyMMddHHmmssSSS' ; '2024-3-5', 'yyyy-MM-dd' ; '2024-03-05 x', 'yyyy-MM-dd' ; '2024-03-05 10:00:00', 'yyyy-MM-dd' ; '2024-02-30', 'yyyy-MM-dd' ; '5/3/99', 'd/M/yy' ; '05-mar-2024', 'dd-MMM-yyyy' ; 'March 2024', 'MMM yyyy' ; '2024 366', 'yyyy DDD' ; '12:30 am', 'hh:mm a' ; '13:30 AM', 'HH:mm a' ; '12:30', 'hh:mm' ; '24:00', 'HH:mm' ; '1.5', 's.SSS' ; '2024-03-05T01:02:03+0530', 'yyyy-MM-dd\'T\'HH:mm:ssZ' ; '2024 +05', 'yyyy X' ; '2024 Z', 'yyyy XXX' ; '2024 PST', 'yyyy z' ; '2024 UTC', 'yyyy z' ; '2024 Europe/Paris', 'yyyy VV' ; 'Tue 2024', 'E yyyy' ; '2024', 'yyyy[-MM]' ; ' 2024', 'yyyy' ; '202403', 'yM' ; '2024 2025', 'yyyy yyyy' ; '', ''
to_timestamp(@pair)
try_to_timestamp(@pair)
to_date(@pair)
@unit = YEAR ; QUARTER ; MONTH ; WEEK ; DAY ; HOUR ; SECOND ; MILLISECOND
date_trunc('@unit', TIMESTAMP '1969-11-30 23:59:58.7654')
extract(@unit FROM TIMESTAMP '2021-01-03 23:59:58.7654')
timestampadd(@unit, -13, TIMESTAMP '2024-03-31 01:00:00')
timestampdiff(@unit, TIMESTAMP '2024-03-31 01:00:00', TIMESTAMP '2023-02-28 02:00:00')
datediff(@unit, DATE '2023-01-31', DATE '2024-02-29')
