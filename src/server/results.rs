//! Turns the router's replies into MCP results.

use base64::Engine;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, ErrorCode, ErrorData, InputRequiredResult, Tool};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::json;
use crate::outcome::{Block, Reply, Status};
use crate::upstream::text;

/// A definition with a part that is malformed is listed without its optional parts.
pub fn tool(definition: &Value) -> Option<Tool> {
    let essentials = || json!({"name": text(definition, "name"), "description": text(definition, "description"), "inputSchema": definition.get("inputSchema")});
    json::typed(definition).or_else(|_| json::typed(&essentials())).ok()
}

/// No `structuredContent` of deskgate's own: beside a picture, it makes some clients drop the picture or the text.
/// Unless it `flags_refusals`, only their status tells them from a success.
pub fn of_tool(mut reply: Reply, flags_refusals: bool) -> Result<CallToolResponse, ErrorData> {
    let mut head = ContentBlock::text(reply.head());
    let rest: Vec<ContentBlock> = match &mut reply.passed {
        Some(Ok(result)) if result.get("contents").is_some() => {
            result.get("contents").and_then(Value::as_array).into_iter().flatten().filter_map(resource).collect()
        }
        Some(Ok(Value::Object(result))) => {
            if !result.get("content").is_some_and(Value::is_array) {
                result.insert("content".into(), json!([]));
            }
            match passed::<CallToolResult, _>(reply, None) {
                Err(error) => {
                    reply = Status::Failed.because(format!("The call was made. {}", error.message)).into();
                    head = ContentBlock::text(reply.head());
                    Vec::new()
                }
                done => return done,
            }
        }
        Some(_) => return passed::<CallToolResult, _>(reply, None),
        None => std::mem::take(&mut reply.blocks).into_iter().map(block).collect(),
    };
    let content = [head].into_iter().chain(rest).collect();
    Ok(if reply.status == Status::Ok || !flags_refusals {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    }
    .into())
}

/// An upstream server's answer as it came: a result of type `T`, a question, or its error.
pub fn passed<T: DeserializeOwned, R: From<T> + From<InputRequiredResult>>(
    reply: Reply,
    uri: Option<&str>,
) -> Result<R, ErrorData> {
    match unwrapped(reply, uri)? {
        result if text(&result, "resultType") == "input_required" => typed::<InputRequiredResult>(result).map(R::from),
        result => typed::<T>(result).map(R::from),
    }
}

pub fn unwrapped(mut reply: Reply, uri: Option<&str>) -> Result<Value, ErrorData> {
    match reply.passed.take() {
        Some(Ok(result)) => Ok(result),
        Some(Err(error)) => Err(typed(error)?),
        None => Err(error(&reply, uri)),
    }
}

pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    json::typed(&value)
        .map_err(|error| ErrorData::internal_error(format!("The server's answer is malformed: {error}."), None))
}

/// A refusal of a request that is no tool call. Its usual fields are the error's data.
pub fn error(reply: &Reply, uri: Option<&str>) -> ErrorData {
    let code = match reply.status {
        Status::NotFound if uri.is_some() => ErrorCode::RESOURCE_NOT_FOUND,
        Status::NotFound | Status::InvalidArguments => ErrorCode::INVALID_PARAMS,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    let mut data = reply.fields.clone();
    data.insert("status".into(), json!(reply.status));
    data.extend(uri.map(|uri| ("uri".to_owned(), uri.into())));
    let message = data.shift_remove("message").and_then(|message| message.as_str().map(str::to_owned));
    ErrorData::new(code, message.unwrap_or_default(), Some(data.into()))
}

fn block(block: Block) -> ContentBlock {
    match block {
        Block::Text(text) => ContentBlock::text(text),
        Block::Image { bytes, mime } => {
            ContentBlock::image(base64::engine::general_purpose::STANDARD.encode(bytes), mime)
        }
    }
}

/// A part of a resource, for a client that knows only tools.
fn resource(part: &Value) -> Option<ContentBlock> {
    match part.get("text").and_then(Value::as_str) {
        Some(words) => Some(ContentBlock::text(words)),
        None if text(part, "mimeType").starts_with("image/") => {
            Some(ContentBlock::image(text(part, "blob"), text(part, "mimeType")))
        }
        None => serde_json::from_value(json!({"type": "resource", "resource": part})).ok(),
    }
}
