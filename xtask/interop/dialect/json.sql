@path = '$' ; '$.a' ; '$.a[0]' ; '$.a[*]' ; '$.a[*].b' ; '$.a[*].c[*]' ; '$.a.b' ; '$.*' ; '$[\'d e\']' ; '$.d e' ; '$.n' ; '$.f' ; '$.a[9]' ; 'a' ; '$.' ; '$..b' ; '$.a[*].z' ; '$.o[*]'
get_json_object('{"a":[{"b":1,"c":[1,2]},{"b":"x","c":[3],"z":"y"}],"d e":true,"n":null,"f":1.50,"o":["p"]}', @path)
@json = '{"a":1}' ; '{"a":"1"}' ; '{"a":1.50}' ; '{"A":1}' ; '{"a":[1]}' ; '{"a":1,"a":2}' ; '[{"a":1}]' ; '{"a":1' ; '' ; 'null' ; '{a:1}' ; '{"a":NaN}' ; '{"a":""}' ; '{"a":3000000000}'
@schema = 'a INT' ; 'a STRING' ; 'a DOUBLE' ; 'map<string,int>' ; 'array<struct<a:int>>'
from_json(@json, @schema)
schema_of_json(@json)
from_json(@json, 'a INT', map('mode', 'FAILFAST'))
from_json('{"a":"05/03/2024"}', 'a DATE', map('dateFormat', 'dd/MM/yyyy'))
from_json('{"a":"05/03/2024 01"}', 'a TIMESTAMP', map('timestampFormat', 'dd/MM/yyyy HH', 'timeZone', 'Asia/Tokyo'))
schema_of_json('{"b":[1,2.5],"a":{"x y":null,"c":[]},"d":[{"e":1},{"f":"x"}],"g":123456789012345678901}')
@value = NULL ; 1.50 ; 1e10 ; 'é"\n\u0001' ; DATE '2024-03-05' ; TIMESTAMP '2024-03-05 01:02:03.456789' ; X'01' ; array(NULL) ; map(1, NULL) ; INTERVAL 1 DAY
to_json(named_struct('a', @value))
to_json(named_struct('a', @value), map('ignoreNullFields', 'false', 'dateFormat', 'd/M', 'timestampFormat', 'H:m'))
