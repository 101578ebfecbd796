//! Real clients logging in: by password and by ticket, in the clear and through TLS.

use anyhow::{Context, Result, ensure};
use slackwater_hive::Client;

use super::certificates::PASSWORD;
use super::directory::Directory;
use super::site::{Server, Site};
use crate::interop::beeline;
use crate::interop::tally::Tally;
use crate::interop::tools::{Tools, Transcript, output};

const KERBEROS: [&str; 4] = [
    "kyuubi.kinit.principal=hive/_HOST@HOME.TEST",
    "kyuubi.kinit.keytab=hive.keytab",
    "kyuubi.spnego.principal=HTTP/localhost@HOME.TEST",
    "kyuubi.spnego.keytab=http.keytab",
];
const TICKET: &str = ";principal=hive/localhost@HOME.TEST";
const ANN: &str = ";user=ann;password=secret";
const HTTP: &str = ";transportMode=http;httpPath=cliservice";
const TRUST: &str = ";ssl=true;sslTrustStore=trust.p12;trustStorePassword=changeit";

struct Checks<'a> {
    site: &'a Site,
    tools: &'a Tools,
    tally: &'a mut Tally,
}

pub async fn check(
    site: &Site,
    tools: &Tools,
    directory: &Directory,
    tally: &mut Tally,
) -> Result<()> {
    let mut checks = Checks { site, tools, tally };
    checks.through_tls(directory).await?;
    checks.in_the_clear().await?;
    checks.with_protection().await?;
    checks.tally.record(
        "a JKS keystore, converted as the refusal says",
        convert_jks(site).await,
    );
    Ok(())
}

impl Checks<'_> {
    async fn through_tls(&mut self, directory: &Directory) -> Result<()> {
        let settings = [
            "kyuubi.authentication=KERBEROS,LDAP",
            &format!("kyuubi.authentication.ldap.url={}", directory.tls_url),
            "kyuubi.authentication.ldap.baseDN=ou=people,dc=example",
            "slackwater.authentication.ldap.caFile=ca.pem",
            "kyuubi.frontend.thrift.binary.ssl.enabled=true",
            "kyuubi.frontend.ssl.keystore.path=openssl.p12",
            &format!("kyuubi.frontend.ssl.keystore.password={PASSWORD}"),
            "hadoop.proxyuser.hue.users=ann",
            "hadoop.proxyuser.hue.hosts=localhost",
        ];
        let server = self
            .site
            .serve(&[&KERBEROS[..], &settings].concat())
            .await?;
        let proxy = ";user=hue;password=secret;hive.server2.proxy.user=ann";
        for (name, port, options) in [
            ("LDAP, TLS, as a proxy", server.port, [proxy, ""]),
            ("LDAP, HTTPS", server.http_port, [ANN, HTTP]),
            ("Kerberos, TLS", server.port, [TICKET, ""]),
            ("Kerberos, HTTPS", server.http_port, [TICKET, HTTP]),
        ] {
            self.beeline(name, port, &(options.concat() + TRUST), None)
                .await;
        }
        let (wrong, refusal) = (format!("{ANN}!{TRUST}"), Some("Error validating the login"));
        self.beeline("a wrong password", server.port, &wrong, refusal)
            .await;
        self.python("tls", &server).await;
        Ok(())
    }

    async fn in_the_clear(&mut self) -> Result<()> {
        self.site.run("htpasswd -Bbc users ann secret").await?;
        let settings = [
            "kyuubi.authentication=KERBEROS,HTPASSWD",
            "slackwater.authentication.htpasswd.file=users",
        ];
        let server = self
            .site
            .serve(&[&KERBEROS[..], &settings].concat())
            .await?;
        let (bare, refusal) = (format!("{ANN};auth=noSasl"), Some("needs a password"));
        self.beeline("NOSASL", server.port, &bare, refusal).await;
        self.python("clear", &server).await;
        Ok(())
    }

    async fn with_protection(&mut self) -> Result<()> {
        for qop in ["auth-int", "auth-conf"] {
            let setting = format!("kyuubi.authentication.sasl.qop={qop}");
            let settings = ["kyuubi.authentication=KERBEROS", &setting];
            let server = self
                .site
                .serve(&[&KERBEROS[..], &settings].concat())
                .await?;
            let options = format!("{TICKET};saslQop={qop}");
            self.beeline(qop, server.port, &options, None).await;
            self.python("protected", &server).await;
        }
        Ok(())
    }

    /// It must get in as ann, or else be told `refusal`.
    async fn beeline(&mut self, name: &str, port: u16, options: &str, refusal: Option<&str>) {
        let url = format!("jdbc:hive2://localhost:{port}/default{options}");
        // The reply is longer than any one buffer of SASL or TLS.
        let sql = "SELECT concat('I am ', current_user()), repeat('x', 100000)";
        let mut beeline = self.site.enter(beeline::command(self.tools, &url, [sql]));
        let outcome = Transcript::of(&mut beeline).await.and_then(|run| {
            let is_right = match refusal {
                None => run.succeeded && run.stdout.contains("I am ann\t"),
                Some(refusal) => !run.succeeded && run.stderr.contains(refusal),
            };
            ensure!(is_right, "it said: {}", run.stderr);
            Ok(())
        });
        self.tally.record(format!("beeline: {name}"), outcome);
    }

    async fn python(&mut self, setup: &str, server: &Server) {
        let mut python = self.site.enter(self.tools.python("with_logins.py"));
        python.arg(setup).env("no_proxy", "localhost");
        python.args([server.port, server.http_port].map(|port| port.to_string()));
        self.tally.record_driver(setup, output(&mut python).await);
    }
}

async fn convert_jks(site: &Site) -> Result<()> {
    let password = format!("hive.server2.keystore.password={PASSWORD}");
    let serve = async |file: &str| {
        let path = format!("hive.server2.keystore.path={file}");
        site.serve(&["hive.server2.use.SSL=true", &path, &password])
            .await
    };
    let refusal = serve("server.jks")
        .await
        .err()
        .context("it started")?
        .to_string();
    let advice = refusal.split('`').nth(1).context(refusal.clone())?;
    site.run(&format!(
        "{advice} -srcstorepass {PASSWORD} -deststorepass {PASSWORD}"
    ))
    .await?;
    let server = serve("server.converted.p12").await?;
    let trust = TRUST.replace("trust.p12", &site.dir.join("trust.p12").to_string_lossy());
    Client::connect(&format!("jdbc:hive2://localhost:{}/{trust}", server.port)).await?;
    Ok(())
}
