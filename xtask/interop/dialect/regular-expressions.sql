@pattern = r'c$' ; r'$' ; r'(?m)^\w' ; r'(?m)\w$' ; r'c\Z' ; r'\z' ; r'.' ; r'(?s).' ; r'\b' ; r'\w+' ; r'\s' ; r'\h' ; r'\v' ; r'\R' ; r'(?i)É' ; r'(?iu)É' ; r'(?i)AB' ; r'\p{L}+' ; r'\p{IsAlphabetic}' ; r'\p{Punct}' ; r'[a-c&&[^b]]' ; r'[]a]' ; r'[a-]' ; r'[^\d\s]' ; r'[\w-.]' ; r'[+--]' ; r'a(?=b)' ; r'(?<!a)b' ; r'(?<=a|bb)c' ; r'(.)\1' ; r'(?<x>b)\k<x>' ; r'b++c' ; r'(?>b+)b' ; r'b{2}+' ; r'b*?' ; r'\Qa.\E' ; r'\x61\u0062' ; r'\0141' ; r'(?x) a b' ; r'a{' ; r'}' ; r'(' ; r'*' ; r'\y' ; r'a|'
regexp_replace('abbc é-1.\r\nAb]c\n', @pattern, '<$0>')
split('ab abbc', @pattern)
regexp_replace('ab', '(?<x>a)', '$' || '{x}!')
regexp_replace('ab', '(a)', '$2')
regexp_replace('ab', '(a)', '$')
regexp_extract('ab', 'a', 1)
regexp_extract('ab', '(x)?b', 1)
regexp_extract('abc\n', '(c)$', 1)
'abc\n' RLIKE '^abc$'
@pattern = 'a%' ; '_' ; 'a\\_' ; 'a\\' ; '\\a' ; '%\n' ; ''
'a_' LIKE @pattern
'A\n' ILIKE @pattern
