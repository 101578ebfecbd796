//! Spark's `fairscheduler.xml`.

use std::collections::HashMap;
use std::path::Path;

use roxmltree::Node;

use crate::syntax::{Choice, Integer, Number, Syntax};
use crate::xml::{self, XmlFile};
use crate::{Acl, ConfigError, Problems};

const FIELDS: [&str; 5] = ["schedulingMode", "weight", "minShare", "users", "groups"];

/// How the queries within a pool share its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolMode {
    Fifo,
    Fair,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub name: String,
    pub mode: PoolMode,
    /// Above zero.
    pub weight: f64,
    /// In running tasks.
    pub min_share: u32,
    pub acl: Acl,
}

/// The pools of a file in their order, and lines for the log.
///
/// Spark replaces an invalid value by its default. Here it is an error, so that a slip in an edit
/// cannot change the shares of a running server.
pub fn read_pools(path: &Path, bytes: &[u8]) -> Result<(Vec<Pool>, Vec<String>), Problems> {
    let file = XmlFile::decode(path, bytes)?;
    let document = file.parse()?;
    let root = document.root_element();
    let named = |name| (root.descendants()).filter(move |node| xml::tag(*node) == name);
    if let Some(queue) = named("queue").next() {
        let cause = "<queue> belongs in YARN's fair-scheduler.xml: this must be Spark's \
                     fairscheduler.xml, which lists <pool> elements";
        return Err(file.error(queue, cause).into());
    }
    if let Some(property) = named("property").next() {
        let cause = "<property> belongs in a Hadoop configuration: this must be Spark's \
                     fairscheduler.xml, which lists <pool> elements";
        return Err(file.error(property, cause).into());
    }

    let mut reader = Reader {
        file: &file,
        errors: Vec::new(),
        notices: Vec::new(),
    };
    let mut pools = Vec::new();
    let mut seen = HashMap::new();
    // As in Spark, a pool counts at any depth, and none is the child of another.
    for node in named("pool") {
        let pool = reader.pool(node);
        if pool.name.is_empty() {
            reader.fail(node, "this pool has no name: write <pool name=\"NAME\">");
        } else if let Some(first) = seen.insert(pool.name.clone(), file.origin(node)) {
            let name = &pool.name;
            reader.fail(node, format!("pool {name} is already defined at {first}"));
        }
        pools.push(pool);
    }
    if xml::tag(root) != "pool" {
        for node in root.children().filter(Node::is_element) {
            if !node.descendants().any(|node| xml::tag(node) == "pool") {
                let name = xml::tag(node);
                reader.note(node, format!("<{name}> has no effect: only <pool> is read"));
            }
        }
    }
    if reader.errors.is_empty() {
        Ok((pools, reader.notices))
    } else {
        Err(Problems(reader.errors))
    }
}

struct Reader<'a> {
    file: &'a XmlFile,
    errors: Vec<ConfigError>,
    notices: Vec<String>,
}

impl Reader<'_> {
    fn pool(&mut self, node: Node) -> Pool {
        let name = node.attribute("name").unwrap_or_default().trim();
        self.note_unknown(node, name);
        let modes = Choice(&[("FIFO", PoolMode::Fifo), ("FAIR", PoolMode::Fair)]);
        Pool {
            name: name.to_owned(),
            mode: (self.value(node, name, "schedulingMode", &modes)).unwrap_or(PoolMode::Fifo),
            weight: self.value(node, name, "weight", &Number).unwrap_or(1.0),
            min_share: (self.value(node, name, "minShare", &Integer(0, u32::MAX))).unwrap_or(0),
            acl: self.acl(node, name),
        }
    }

    fn acl(&mut self, pool: Node, name: &str) -> Acl {
        let [users, groups] = ["users", "groups"].map(|tag| self.field(pool, tag).map(xml::text));
        if users.is_none() && groups.is_none() {
            return Acl::everyone();
        }
        // Taking the last name off a list must not open the pool to all.
        let acl = Acl::from_lists(&users.unwrap_or_default(), &groups.unwrap_or_default());
        if acl == Acl::default() {
            let advice = "remove <users> and <groups> to admit everyone";
            self.note(pool, format!("pool {name} admits nobody: {advice}"));
        }
        acl
    }

    fn note_unknown(&mut self, pool: Node, name: &str) {
        let attributes = (pool.attributes())
            .filter(|attribute| attribute.name() != "name")
            .map(|attribute| (pool, format!("the attribute {}", attribute.name())));
        let elements = (pool.children().filter(Node::is_element))
            .filter(|child| !FIELDS.contains(&xml::tag(*child)) && xml::tag(*child) != "pool")
            .map(|child| (child, format!("<{}>", xml::tag(child))));
        for (node, what) in attributes.chain(elements) {
            let known = FIELDS.join(">, <");
            let text = format!("{what} of pool {name} has no effect: a pool takes <{known}>");
            self.note(node, text);
        }
    }

    fn field<'a, 'input>(&mut self, pool: Node<'a, 'input>, tag: &str) -> Option<Node<'a, 'input>> {
        let mut found = pool.children().filter(|child| xml::tag(*child) == tag);
        let first = found.next();
        if let Some(second) = found.next() {
            self.fail(second, format!("this pool has a <{tag}> already: keep one"));
        }
        first
    }

    fn value<S: Syntax>(
        &mut self,
        pool: Node,
        name: &str,
        tag: &str,
        syntax: &S,
    ) -> Option<S::Value> {
        let node = self.field(pool, tag)?;
        let text = xml::text(node);
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let value = syntax.parse(text);
        if value.is_none() {
            self.errors.push(ConfigError::BadValue {
                key: format!("the {tag} of pool {name}"),
                value: text.to_owned(),
                accepted: syntax.accepted(),
                origin: self.file.origin(node),
            });
        }
        value
    }

    fn fail(&mut self, node: Node, cause: impl Into<String>) {
        self.errors.push(self.file.error(node, cause));
    }

    fn note(&mut self, node: Node, text: String) {
        let origin = self.file.origin(node);
        self.notices.push(format!("{origin}: {text}"));
    }
}
