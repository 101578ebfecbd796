//! The client's metadata calls. Their arguments are JDBC patterns, in which `%` matches everything.

use super::session::{Result, required};
use super::{Client, QueryResult};
use crate::protocol::*;
use crate::thrift::Wire;
use crate::{Listing, Product};

impl Client {
    pub async fn product(&mut self) -> Result<Product> {
        Ok(Product {
            name: self.info(TGetInfoType::DBMS_NAME).await?,
            version: self.info(TGetInfoType::DBMS_VER).await?,
        })
    }

    async fn info(&mut self, info_type: TGetInfoType) -> Result<String> {
        let session = self.session.clone();
        let request = TGetInfoReq { session, info_type };
        match self
            .channel
            .call::<TGetInfoResp>("GetInfo", request)
            .await?
            .value
        {
            TGetInfoValue::String(text) => Ok(text),
            _ => required(None, "the text of GetInfo"),
        }
    }

    pub async fn schemas(&mut self, schema: &str) -> Result<QueryResult> {
        let request = TSearchReq {
            session: self.session.clone(),
            schema: Some(schema.to_owned()),
            name: None,
        };
        self.metadata("GetSchemas", request).await
    }

    /// `kinds` may hold `TABLE` and `VIEW`; none means both.
    pub async fn tables(
        &mut self,
        schema: &str,
        table: &str,
        kinds: &[&str],
    ) -> Result<QueryResult> {
        let request = TGetTablesReq {
            session: self.session.clone(),
            schema: Some(schema.to_owned()),
            table: Some(table.to_owned()),
            table_types: Some(kinds.iter().map(ToString::to_string).collect()),
        };
        self.metadata("GetTables", request).await
    }

    pub async fn columns(
        &mut self,
        schema: &str,
        table: &str,
        column: &str,
    ) -> Result<QueryResult> {
        let request = TGetColumnsReq {
            session: self.session.clone(),
            schema: Some(schema.to_owned()),
            table: Some(table.to_owned()),
            column: Some(column.to_owned()),
        };
        self.metadata("GetColumns", request).await
    }

    pub async fn functions(&mut self, name: &str) -> Result<QueryResult> {
        let request = TSearchReq {
            session: self.session.clone(),
            schema: None,
            name: Some(name.to_owned()),
        };
        self.metadata("GetFunctions", request).await
    }

    pub async fn list(&mut self, listing: Listing) -> Result<QueryResult> {
        let session = self.session.clone();
        self.metadata(listing.method(), TSessionReq { session })
            .await
    }

    async fn metadata(&mut self, method: &str, request: impl Wire) -> Result<QueryResult> {
        let operation = self.begin(method, request).await?;
        self.collect(&operation).await
    }
}
