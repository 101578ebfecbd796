-- A catalog as format 1 stores it. Every later release must open it: never edit this file.
PRAGMA user_version = 1;
CREATE TABLE databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL) STRICT;
CREATE TABLE tables (
    database TEXT NOT NULL REFERENCES databases ON DELETE CASCADE,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (database, name)
) STRICT;
INSERT INTO databases VALUES
    ('default', '{"name":"default","comment":"default database","location":null,"owner":"","properties":{}}'),
    ('shop', '{"name":"shop","comment":null,"location":"/data/shop","owner":"ann","properties":{"k":"v"}}');
INSERT INTO tables VALUES
    ('shop', 'orders', '{"name":{"database":"shop","table":"orders"},"schema":{"type":"struct","fields":[
        {"name":"Code","type":"string","nullable":true,"metadata":{"comment":"key","__CHAR_VARCHAR_TYPE_STRING":"varchar(5)"}},
        {"name":"lines","type":{"type":"array","elementType":{"type":"struct","fields":[
            {"name":"price","type":"decimal(10,2)","nullable":true,"metadata":{}}]},"containsNull":true},"nullable":true,"metadata":{}},
        {"name":"seen","type":{"type":"map","keyType":"long","valueType":"timestamp","valueContainsNull":true},"nullable":true,"metadata":{}},
        {"name":"dt","type":"date","nullable":true,"metadata":{}}]},
        "kind":{"type":"parquet","location":"/data/shop/orders","partition_columns":["dt"]},
        "comment":null,"owner":"ann","created":1700000000,"properties":{}}'),
    ('shop', 'v', '{"name":{"database":"shop","table":"v"},"schema":{"type":"struct","fields":[
        {"name":"n","type":"integer","nullable":true,"metadata":{}}]},
        "kind":{"type":"view","text":"SELECT 1","database":"shop","query_columns":["1"],"ansi":true,"time_zone":"UTC"},
        "comment":"one","owner":"ann","created":1700000000,"properties":{}}');
