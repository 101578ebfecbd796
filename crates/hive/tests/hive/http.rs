//! What HTTP mode lets in.

use bytes::Bytes;
use http_body_util::Full;
use hyper::Request;
use hyper::header::HeaderName;
use slackwater_hive::Peer;

use crate::fake::Server;
use crate::hostile::open_session;

pub fn request(changed: &[(&'static str, &str)]) -> Request<Full<Bytes>> {
    let mut request = Request::post("/cliservice/")
        .body(open_session(b"").into())
        .unwrap();
    let usual = [
        ("host", "localhost:1"),
        ("content-type", "application/x-thrift"),
    ];
    for (name, value) in usual.iter().chain(changed) {
        request
            .headers_mut()
            .insert(HeaderName::from_static(name), value.parse().unwrap());
    }
    request
}

async fn status(listening: &str, request: Request<Full<Bytes>>) -> u16 {
    let server = Server::start_with(|port| port.listening = listening.parse().unwrap()).await;
    server
        .endpoint
        .handle(&Peer::new(server.address), request)
        .await
        .status()
        .as_u16()
}

#[tokio::test]
async fn a_web_page_cannot_drive_a_loopback_server() {
    for (header, expected) in [
        (("host", "127.0.0.1:10009"), 200),
        (("host", "[::1]:10009"), 200),
        (("origin", "http://localhost:8088"), 200),
        (("host", "rebound.example:10009"), 403),
        (("host", "127.0.0.1.example"), 403),
        (("origin", "https://page.example"), 403),
        (("origin", "null"), 403),
        (("content-type", "text/plain"), 415),
        (("content-type", "text/plain; application/x-thrift"), 415),
        (
            ("content-type", "application/vnd.apache.thrift.binary"),
            200,
        ),
        (("authorization", "Negotiate YTpi"), 401),
    ] {
        assert_eq!(
            status("127.0.0.1:1", request(&[header])).await,
            expected,
            "{header:?}"
        );
    }
    // The endpoint is only told this address; nothing binds it.
    assert_eq!(
        status("0.0.0.0:1", request(&[("host", "sql.example")])).await,
        200
    );
}

#[tokio::test]
async fn a_bad_request_gets_the_status_that_names_its_fault() {
    let mut requests = [(); 4].map(|()| request(&[]));
    *requests[0].uri_mut() = "/elsewhere".parse().unwrap();
    *requests[1].method_mut() = hyper::Method::GET;
    *requests[2].body_mut() = "{}".into();
    *requests[3].body_mut() = vec![0; (32 << 20) + 1].into();
    for (request, expected) in requests.into_iter().zip([404, 405, 400, 413]) {
        assert_eq!(status("127.0.0.1:1", request).await, expected);
    }
}
