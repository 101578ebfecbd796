//! Who may read what from a shuffle service. Queries are tested through the binary, which
//! executors are started from.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::net::SocketAddr;

use arrow_flight::flight_service_client::FlightServiceClient;
use ballista_core::JobId;
use ballista_core::serde::protobuf;
use ballista_core::serde::scheduler::{Action, ByteRange, ShuffleFileKind, ShuffleLayout};
use prost::Message;
use slackwater_engine::ShuffleService;
use tonic::transport::Endpoint;
use tonic::{Code, Request};

async fn fetch(address: SocketAddr, app: &str, secret: &str, job: &str) -> Result<Vec<u8>, Code> {
    let action = Action::FetchPartition {
        job_id: JobId::new(job),
        stage_id: 1,
        partition_id: 0,
        host: String::new(),
        port: 0,
        file_id: Some(1),
        layout: ShuffleLayout::Sort,
        file_kind: ShuffleFileKind::Data,
        byte_ranges: vec![ByteRange {
            offset: 0,
            length: 100,
        }],
    };
    let action: protobuf::Action = action.try_into().unwrap();
    let mut request = Request::new(arrow_flight::Action::new(
        "IO_BLOCK_TRANSPORT",
        action.encode_to_vec(),
    ));
    request
        .metadata_mut()
        .insert("slackwater-app", app.parse().unwrap());
    request
        .metadata_mut()
        .insert("slackwater-secret", secret.parse().unwrap());
    let channel = Endpoint::from_shared(format!("http://{address}"))
        .unwrap()
        .connect_lazy();
    let replies = FlightServiceClient::new(channel)
        .do_action(request)
        .await
        .map_err(|status| status.code())?;
    Ok(replies
        .into_inner()
        .message()
        .await
        .unwrap()
        .unwrap()
        .body
        .into())
}

#[tokio::test]
async fn a_read_needs_the_secret_and_cannot_leave_its_folder() {
    let root = tempfile::tempdir().unwrap();
    for (app, secret) in [("mine", "first"), ("other", "second"), ("unfinished", "")] {
        let task = root.path().join(app).join("query1/1/1");
        fs::create_dir_all(&task).unwrap();
        fs::write(task.join("data.arrow"), app).unwrap();
        fs::write(root.path().join(app).join("secret"), secret).unwrap();
    }
    let service = ShuffleService::bind(([127, 0, 0, 1], 0).into(), root.path())
        .await
        .unwrap();
    let address = service.address().unwrap();
    tokio::spawn(service.serve());

    let absolute = root.path().join("other/query1");
    for (app, secret, job, expected) in [
        ("mine", "first", "query1", Ok(b"mine".to_vec())),
        ("other", "first", "query1", Err(Code::Unauthenticated)),
        ("mine", "", "query1", Err(Code::Unauthenticated)),
        ("unfinished", "", "query1", Err(Code::Unauthenticated)),
        (
            "other/../mine",
            "first",
            "query1",
            Err(Code::Unauthenticated),
        ),
        (
            "mine",
            "first",
            "../other/query1",
            Err(Code::InvalidArgument),
        ),
        (
            "mine",
            "first",
            absolute.to_str().unwrap(),
            Err(Code::InvalidArgument),
        ),
    ] {
        assert_eq!(
            fetch(address, app, secret, job).await,
            expected,
            "{app}, {secret}, {job}"
        );
    }
}
