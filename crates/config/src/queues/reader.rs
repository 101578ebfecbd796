//! Walks the queues from the root down, and keeps track of which keys it has used.

use std::collections::BTreeSet;
use std::path::Path;

use super::values::{
    AMOUNTS, CALCULATOR, CAPACITY, COUNT, FACTOR, MAXIMUM_CAPACITY, PERCENT, WEIGHT,
};
use super::{Calculator, Keyed, PREFIX, QueueFile, QueueSize, QueueSpec, key, keyed, siblings};
use crate::acl::items;
use crate::hadoop::{self, HadoopConf};
use crate::syntax::{Boolean, Choice, Syntax};
use crate::{Acl, ConfigError, Problems};

const SUBMIT: &str = "acl_submit_applications";
const ADMINISTER: &str = "acl_administer_queue";

#[derive(Clone, Copy)]
enum State {
    Running,
    Stopped,
}

/// The queues of a file, and lines for the log.
pub fn read_queues(path: &Path, bytes: &[u8]) -> Result<(QueueFile, Vec<String>), Problems> {
    let mut conf = HadoopConf::default();
    conf.add(path, bytes)?;
    let mut reader = Reader {
        path,
        conf: &conf,
        used: BTreeSet::new(),
        errors: Vec::new(),
        notices: Vec::new(),
    };
    let calculator = reader.get(format!("{PREFIX}resource-calculator"), &CALCULATOR);
    let root = reader.queue("root", None, 1.0);
    if root.children.is_empty() && reader.errors.is_empty() {
        let key = root.key("queues");
        reader.fail(&key, format!("there are no queues: list them in {key}"));
    }
    if !reader.errors.is_empty() {
        return Err(Problems(reader.errors));
    }
    reader.note_unused();
    let calculator = calculator.map_or(Calculator::Memory, |given| given.value);
    Ok((QueueFile { calculator, root }, reader.notices))
}

struct Reader<'a> {
    path: &'a Path,
    conf: &'a HadoopConf,
    used: BTreeSet<String>,
    errors: Vec<ConfigError>,
    notices: Vec<String>,
}

impl Reader<'_> {
    fn queue(&mut self, path: &str, parent: Option<&QueueSpec>, parent_stretch: f64) -> QueueSpec {
        let errors = self.errors.len();
        let mut queue = QueueSpec::open(path);
        if let Some(parent) = parent {
            let capacity = self.get(queue.key("capacity"), &CAPACITY);
            queue.capacity = capacity.map_or(QueueSize::Percent(0.0), |given| given.value);
            queue.user_weights = parent.user_weights.clone();
            queue.maximum_allocation_mb = parent.maximum_allocation_mb.clone();
            queue.maximum_allocation_vcores = parent.maximum_allocation_vcores.clone();
            queue.stopped_by = parent.stopped_by.clone();
        }
        if let Some(maximum) = self.get(queue.key("maximum-capacity"), &MAXIMUM_CAPACITY) {
            queue.maximum_capacity = maximum;
        }
        let stretch = siblings::stretch(&queue, parent_stretch);
        self.read_container_maximums(&mut queue);
        self.read_user_weights(&mut queue);
        self.read_state(&mut queue);
        queue.acl = self.acl(path, parent);

        for name in self.child_names(path) {
            let child = self.queue(&format!("{path}.{name}"), Some(&queue), stretch);
            queue.children.push(child);
        }
        if queue.children.is_empty() {
            self.read_user_limits(&mut queue);
        }
        let allow_zero_sum = self.get(queue.key("allow-zero-capacity-sum"), &Boolean);
        // A value that could not be read would also make a sum wrong.
        if self.errors.len() == errors {
            if let Err(cause) = siblings::check_own(&queue, stretch) {
                self.fail(&queue.maximum_capacity.key, cause);
            }
            let allow_zero_sum = allow_zero_sum.is_some_and(|given| given.value);
            if let Err(cause) = siblings::check_children(&queue, allow_zero_sum) {
                self.fail(&queue.key("queues"), cause);
            }
        }
        queue
    }

    fn child_names(&mut self, path: &str) -> Vec<String> {
        let key = key(path, "queues");
        let mut names = Vec::new();
        for name in items(&self.text(&key).unwrap_or_default()).map(str::to_owned) {
            if name.contains(|c: char| c == '.' || c.is_whitespace()) {
                let rule = "names have no dots or spaces, and commas between them";
                self.fail(&key, format!("{key} cannot list {name:?}: {rule}"));
            } else if names.contains(&name) {
                self.fail(&key, format!("{key} lists {name} twice"));
            } else {
                names.push(name);
            }
        }
        names
    }

    fn read_container_maximums(&mut self, queue: &mut QueueSpec) {
        // The key for both resources puts the two older ones out of use.
        let both = self.get(queue.key("maximum-allocation"), &AMOUNTS);
        let fields = [
            ("maximum-allocation-mb", &mut queue.maximum_allocation_mb),
            (
                "maximum-allocation-vcores",
                &mut queue.maximum_allocation_vcores,
            ),
        ];
        for (index, (name, field)) in fields.into_iter().enumerate() {
            let given = match &both {
                Some(both) => Some((both.key.clone(), both.value[index])),
                None => (self.get(key(&queue.path, name), &COUNT)).map(|it| (it.key, it.value)),
            };
            if let Some((key, Some(value))) = given {
                *field = Some(Keyed { key, value });
            }
        }
    }

    fn read_user_weights(&mut self, queue: &mut QueueSpec) {
        let prefix = queue.key("user-settings.");
        for property in self.conf.written() {
            let user =
                (property.name.strip_prefix(&prefix)).and_then(|rest| rest.strip_suffix(".weight"));
            if let Some(user) = user
                && let Some(weight) = self.get(property.name.clone(), &WEIGHT)
            {
                queue.user_weights.insert(user.to_owned(), weight);
            }
        }
    }

    /// These two come from the leaf or from the key for all queues, never from a parent.
    fn read_user_limits(&mut self, queue: &mut QueueSpec) {
        let path = &queue.path;
        queue.user_limit_factor = self.of_leaf(path, "user-limit-factor", &FACTOR, Some(1.0));
        let percent = self.of_leaf(path, "minimum-user-limit-percent", &PERCENT, 100.0);
        for Keyed { key, value } in queue.user_weights.values() {
            if value * percent.value > 100.0 {
                let cause = format!(
                    "{key} cannot be {value}: a weight is at most 100 divided by {}, which is {}",
                    percent.key, percent.value
                );
                self.fail(key, cause);
            }
        }
        queue.minimum_user_limit_percent = percent;
    }

    fn of_leaf<S: Syntax>(
        &mut self,
        path: &str,
        name: &str,
        syntax: &S,
        default: S::Value,
    ) -> Keyed<S::Value> {
        (self.get(key(path, name), syntax))
            .or_else(|| self.get(format!("{PREFIX}{name}"), syntax))
            .unwrap_or_else(|| keyed(path, name, default))
    }

    fn read_state(&mut self, queue: &mut QueueSpec) {
        let states = Choice(&[("RUNNING", State::Running), ("STOPPED", State::Stopped)]);
        let Some(Keyed { key, value }) = self.get(queue.key("state"), &states) else {
            return;
        };
        match (value, &queue.stopped_by) {
            (State::Stopped, None) => queue.stopped_by = Some(key),
            (State::Running, Some(above)) => {
                let cause = format!("{key} cannot be RUNNING while {above} is STOPPED");
                self.fail(&key, cause);
            }
            _ => {}
        }
    }

    /// A queue can only add to those whom its parent admits, and the root admits all by default.
    fn acl(&mut self, path: &str, parent: Option<&QueueSpec>) -> Acl {
        let mut acl = parent.map_or_else(Acl::default, |parent| parent.acl.clone());
        let [submit, administer] = [SUBMIT, ADMINISTER].map(|name| {
            let given = self.text(&key(path, name)).map(|text| Acl::parse(&text));
            given.or_else(|| parent.is_none().then(Acl::everyone))
        });
        for own in submit.iter().chain(&administer) {
            acl.widen(own);
        }
        if acl == Acl::everyone() && submit.is_some_and(|own| own != acl) {
            let key = key(path, SUBMIT);
            self.notices.push(format!(
                "{}: {key} keeps nobody out: {SUBMIT} or {ADMINISTER} admits everyone here or in \
                 a queue above, as both do on root until they are set to a single space",
                self.place(&key)
            ));
        }
        acl
    }

    fn note_unused(&mut self) {
        // The root is the whole cluster, which many files spell out.
        let root = key("root", "capacity");
        let mut unused: Vec<_> = (self.conf.settings())
            .filter(|it| !self.used.contains(&it.name))
            .filter(|it| it.name != root || PERCENT.parse(it.value.trim()) != Some(100.0))
            .map(|it| it.name.strip_prefix(PREFIX).unwrap_or(&it.name))
            .collect();
        // A slip in the key of a queue matters most, so those are the last to be cut off.
        unused.sort_by_key(|name| !name.starts_with("root."));
        self.notices.extend(hadoop::unused(self.path, &unused));
    }

    fn text(&mut self, key: &str) -> Option<String> {
        let property = self.conf.expand(self.conf.get(key)?);
        self.used.insert(key.to_owned());
        let property = property.map_err(|error| self.record(error)).ok()?;
        Some(property.value)
    }

    fn get<S: Syntax>(&mut self, key: String, syntax: &S) -> Option<Keyed<S::Value>> {
        let text = self.text(&key)?;
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        if let Some(value) = syntax.parse(text) {
            return Some(Keyed { key, value });
        }
        self.record(ConfigError::BadValue {
            origin: self.conf.get(&key)?.origin.clone(),
            key,
            value: text.to_owned(),
            accepted: syntax.accepted(),
        });
        None
    }

    /// The line of a key, or the file if the key is missing.
    fn place(&self, key: &str) -> String {
        match self.conf.get(key) {
            Some(property) => property.origin.to_string(),
            None => self.path.display().to_string(),
        }
    }

    fn fail(&mut self, key: &str, cause: String) {
        self.record(ConfigError::at(self.place(key), cause));
    }

    /// A key that several queues use is wrong only once.
    fn record(&mut self, error: ConfigError) {
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }
}
