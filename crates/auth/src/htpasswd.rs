//! A file of `user:bcrypt-hash` lines, as `htpasswd -B` writes it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::available_parallelism;

use bcrypt::HashParts;
use parking_lot::Mutex;
use slackwater_config::{Config, ConfigError, keys};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::Refusal;

pub(crate) struct PasswordFile {
    path: PathBuf,
    last_read: Mutex<Arc<Users>>,
    /// Half the cores at most, so that a flood of wrong passwords leaves room for queries.
    hashers: Arc<Semaphore>,
}

struct Users {
    text: String,
    hashes: BTreeMap<String, String>,
}

impl PasswordFile {
    pub(crate) fn open(config: &Config) -> Result<Self, ConfigError> {
        let conflict = |problem| config.conflict(problem, &[keys::PASSWORD_FILE.setting()]);
        let path = (config.get(&keys::PASSWORD_FILE))
            .ok_or_else(|| conflict("HTPASSWD needs a file; `htpasswd -B` makes one".into()))?;
        let text = fs::read_to_string(&path)
            .map_err(|error| conflict(format!("cannot read the password file ({error})")))?;
        let (users, problems) = Users::parse(text);
        if let Some(problem) = problems.into_iter().next() {
            return Err(conflict(problem));
        }
        let cores = available_parallelism().map_or(1, usize::from);
        Ok(Self {
            path,
            last_read: Mutex::new(Arc::new(users)),
            hashers: Arc::new(Semaphore::new(cores.div_ceil(2))),
        })
    }

    pub(crate) async fn hash_of(&self, user: &str) -> Result<Option<String>, Refusal> {
        Ok(self.users().await?.hashes.get(user).cloned())
    }

    pub(crate) async fn check(&self, user: &str, password: &str) -> Result<String, Refusal> {
        let turn = Arc::clone(&self.hashers).acquire_owned().await;
        let users = self.users().await?;
        let own = users.hashes.get(user);
        // An unknown name takes as long as a known one.
        let hash = own.or(users.hashes.values().next()).cloned();
        let password = password.to_owned();
        let verify = spawn_blocking(move || {
            let _turn = turn;
            hash.is_some_and(|hash| bcrypt::verify(password, &hash).unwrap_or(false))
        });
        match (own, verify.await.map_err(Refusal::unavailable)?) {
            (Some(_), true) => Ok(user.to_owned()),
            (Some(_), false) => Err(Refusal::password("the password is wrong")),
            (None, _) => Err(Refusal::password("the password file has no such user")),
        }
    }

    /// Reads the file each time: its size and time can both survive a change of password. Old
    /// contents are never a fallback, since the edit may have been meant to shut someone out.
    async fn users(&self) -> Result<Arc<Users>, Refusal> {
        let path = self.path.display();
        let text = (tokio::fs::read_to_string(&self.path).await)
            .map_err(|error| Refusal::unavailable(format!("cannot read {path}: {error}")))?;
        let mut last_read = self.last_read.lock();
        if last_read.text != text {
            let (users, problems) = Users::parse(text);
            for problem in problems {
                tracing::warn!("{path}: {problem}");
            }
            *last_read = Arc::new(users);
        }
        Ok(Arc::clone(&last_read))
    }
}

impl Users {
    /// The good lines, and what is wrong with the others.
    fn parse(text: String) -> (Self, Vec<String>) {
        let (mut hashes, mut problems) = (BTreeMap::new(), Vec::new());
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let mut fields = line.split(':');
            let problem = match (fields.next(), fields.next()) {
                (Some(user), _) if hashes.contains_key(user) => "repeats a user",
                (Some(user), Some(hash)) if hash.parse::<HashParts>().is_ok() => {
                    hashes.insert(user.to_owned(), hash.to_owned());
                    continue;
                }
                _ => "is not a user with a bcrypt hash; write it with `htpasswd -B`",
            };
            problems.push(format!("line {number} of the password file {problem}"));
        }
        (Self { text, hashes }, problems)
    }
}
