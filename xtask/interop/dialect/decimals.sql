@value = CAST(1.5 AS DECIMAL(38,18)) ; CAST(-2.345 AS DECIMAL(20,3)) ; 99999999999999999999999999999999999999 ; CAST(0.1 AS DECIMAL(38,38)) ; 0.00 ; 7L
@operator = + ; * ; / ; % ; div
(@value) @operator @value
@function = round ; bround ; floor ; ceil
@number = 2.5 ; -0.15 ; 995 ; 99.95 ; 2.5D ; 0.285F ; 125Y
@digits = 1 ; -1 ; 40
@function(@number, @digits)
@aggregate = sum ; avg ; try_sum ; stddev ; median
SELECT @aggregate(x) FROM VALUES (@value), (NULL), (3) t(x)
@format = '999' ; '000.00' ; '9,999.9' ; '$99.99' ; 'S999' ; '999MI' ; '999PR' ; '9G999D99'
@number = 0 ; -12.5 ; 1234.5
to_char(@number, @format)
@text = '12' ; '-12' ; '12-' ; '<12>' ; '1,234.5' ; '$1.5'
try_to_number(@text, @format)
format_number(@number, 2)
format_number(@number, '#,##0.0#')
@format = '%d' ; '%5s|' ; '%.2f' ; '%,d' ; '%e' ; '%x' ; '%b' ; '%2$s'
@number = 1234 ; 1.005D ; 2.50 ; NULL
format_string(@format, @number)
