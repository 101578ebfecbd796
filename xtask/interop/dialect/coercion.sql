@value = 3Y ; 7 ; 5L ; 1.5F ; 2.5D ; 1.25 ; '2' ; true ; NULL ; DATE '2024-01-31' ; TIMESTAMP '2024-01-31 12:00:00' ; INTERVAL 1 MONTH ; INTERVAL 36 HOURS
@other = 2 ; 0.5 ; '3' ; NULL ; DATE '2024-03-01' ; INTERVAL 1 DAY
@operator = + ; - ; / ; =
(@value) @operator @other
@other = 2L ; 1.5F ; 0.5 ; '3'
@operator = * ; % ; div ; <
(@value) @operator @other
@other = 2L ; 1.5F ; 0.5 ; '3' ; DATE '2024-03-01'
coalesce(@value, @other)
(@value) IN (@other, NULL)
greatest(@value, '3')
array(@value, 1)
(@value) || 'x'
(@value) & 6
-(@value)
NOT (@value)
if(@value, 1, 2)
