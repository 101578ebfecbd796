//! From a principal to a user, by the rules of `hadoop.security.auth_to_local`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// `DEFAULT`, or `RULE:[COUNT:FORMAT](MATCH)s/FROM/TO/g/L`, where all after `]` is optional.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    let rule = r"RULE:\[(?<count>\d+):(?<format>[^\]]*)\](?:\((?<match>[^)]*)\))?";
    let edit = r"(?:s/(?<from>[^/]*)/(?<to>[^/]*)/(?<all>g)?)?/?(?<lower>L)?";
    Regex::new(&format!(r"^(?:DEFAULT|{rule}{edit})\s*")).expect("it is valid")
});
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(\d)").expect("it is valid"));

pub(super) struct NameRules(Vec<Rule>);

enum Rule {
    /// The first part of any principal in this realm.
    Default {
        realm: String,
    },
    Rewrite(Rewrite),
}

struct Rewrite {
    /// How many parts the principal must have, apart from its realm.
    count: usize,
    format: String,
    condition: Option<Regex>,
    /// What to replace, with what, and how often. Zero is every time.
    edit: Option<(Regex, String, usize)>,
    to_lower_case: bool,
}

impl NameRules {
    pub(super) fn parse(text: &str, own_realm: &str) -> Result<Self, String> {
        let (mut rest, mut rules) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            let found = (RULE.captures(rest)).ok_or_else(|| format!("`{rest}` is not a rule"))?;
            rest = &rest[found[0].len()..];
            rules.push(match found.name("count") {
                Some(_) => Rule::Rewrite(Rewrite::new(&found)?),
                None => Rule::Default {
                    realm: own_realm.to_owned(),
                },
            });
        }
        Ok(Self(rules))
    }

    /// The first rule that applies decides.
    pub(super) fn user(&self, principal: &str) -> Option<String> {
        let (name, realm) = principal.split_once('@')?;
        // The realm is `$0` in a rule.
        let parts: Vec<_> = [realm].into_iter().chain(name.split('/')).collect();
        // An escaped separator could pass for a real one, and an anonymous ticket names nobody.
        if principal.contains('\\') || parts.len() > 3 || parts[1] == "WELLKNOWN" {
            return None;
        }
        let user = self.0.iter().find_map(|rule| match rule {
            Rule::Default { realm: own } => (own == realm).then(|| parts[1].to_owned()),
            Rule::Rewrite(rewrite) => rewrite.apply(&parts),
        })?;
        (!user.is_empty() && !user.contains(['@', '/'])).then_some(user)
    }
}

impl Rewrite {
    fn new(found: &Captures<'_>) -> Result<Self, String> {
        let part = |name| found.name(name).map(|part| part.as_str());
        let broken = |what: &str| format!("`{}` has {what}", found[0].trim());
        let regex = |text: &str| Regex::new(text).map_err(|_| broken("a bad regular expression"));
        let count = found["count"].parse().map_err(|_| broken("a bad count"))?;
        let mut parameters = PARAMETER.captures_iter(&found["format"]);
        if parameters.any(|parameter| index(&parameter) > count) {
            return Err(broken("a parameter beyond its count"));
        }
        let edit = |from| {
            // Java reads `$1x` as a group and a letter, and this library as one name.
            let to = PARAMETER.replace_all(&found["to"], "$${$1}").into_owned();
            regex(from).map(|from| (from, to, usize::from(part("all").is_none())))
        };
        Ok(Self {
            count,
            format: found["format"].to_owned(),
            condition: (part("match").map(|text| regex(&format!("^(?:{text})$")))).transpose()?,
            edit: part("from").map(edit).transpose()?,
            to_lower_case: part("lower").is_some(),
        })
    }

    fn apply(&self, parts: &[&str]) -> Option<String> {
        if parts.len() - 1 != self.count {
            return None;
        }
        let fill = |parameter: &Captures<'_>| parts[index(parameter)];
        let mut name = PARAMETER.replace_all(&self.format, fill).into_owned();
        if self.condition.as_ref().is_some_and(|c| !c.is_match(&name)) {
            return None;
        }
        if let Some((from, to, times)) = &self.edit {
            name = from.replacen(&name, *times, to).into_owned();
        }
        if self.to_lower_case {
            name = name.to_lowercase();
        }
        Some(name)
    }
}

fn index(parameter: &Captures<'_>) -> usize {
    parameter[1].parse().unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(rules: &str, cases: &[(&str, Option<&str>)]) {
        let rules = NameRules::parse(rules, "HOME").unwrap();
        for (principal, user) in cases {
            assert_eq!(rules.user(principal).as_deref(), *user, "{principal}");
        }
    }

    #[test]
    fn by_default_only_the_own_realm_has_users() {
        let cases = [
            ("ann@HOME", Some("ann")),
            ("etl/host@HOME", Some("etl")),
            ("ann@AWAY", None),
            ("ann@home", None),
            ("ann@HOME@AWAY", None),
            (r"ann\@HOME@AWAY", None),
            (r"ann\/x@HOME", None),
            ("WELLKNOWN/ANONYMOUS@HOME", None),
            ("/host@HOME", None),
            ("ann", None),
        ];
        check("DEFAULT", &cases);
    }

    #[test]
    fn the_first_rule_that_applies_decides() {
        let rules = "RULE:[1:$1@$0](.*@AWAY)s/(.*)@.*/$1_away//L
                     RULE:[2:$1/$2@$0](nn/.*@HOME)s/.*/hdfs/
                     RULE:[1:$1@$0](.*@HALF)
                     RULE:[1:$1](a-.*)s/-//g DEFAULT";
        let cases = [
            ("Ann@AWAY", Some("ann_away")),
            ("ann@AWAY.NOT", None),
            ("nn/host@HOME", Some("hdfs")),
            ("ann@HALF", None),
            ("a-b-c@HOME", Some("abc")),
            ("ann@HOME", Some("ann")),
        ];
        check(rules, &cases);
    }

    #[test]
    fn a_broken_rule_is_named() {
        for rule in ["RULE:[1:$2]", "RULE:[1:$1](*)", "RULES"] {
            let problem = NameRules::parse(rule, "HOME").err().unwrap();
            assert!(problem.contains(rule), "{problem}");
        }
    }
}
