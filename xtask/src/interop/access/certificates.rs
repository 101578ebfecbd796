//! A private authority, and a certificate for `localhost` in each form that people keep one.

use anyhow::Result;

use super::site::Site;

pub const PASSWORD: &str = "changeit";

pub async fn make(site: &Site) -> Result<()> {
    let request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2";
    for line in [
        format!("{request} -subj /CN=authority -keyout ca.key -out ca.pem"),
        format!(
            "{request} -subj /CN=localhost -keyout server.key -out server.pem -CA ca.pem \
             -CAkey ca.key -addext basicConstraints=CA:FALSE \
             -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        ),
        format!(
            "openssl pkcs12 -export -in server.pem -inkey server.key -certfile ca.pem \
             -out openssl.p12 -passout pass:{PASSWORD}"
        ),
        format!(
            "keytool -importkeystore -srckeystore openssl.p12 -srcstorepass {PASSWORD} \
             -destkeystore server.jks -deststoretype JKS -deststorepass {PASSWORD}"
        ),
        format!(
            "keytool -importcert -noprompt -file ca.pem -keystore trust.p12 -storepass {PASSWORD}"
        ),
    ] {
        site.run(&line).await?;
    }
    Ok(())
}
