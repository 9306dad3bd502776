//! The record as OpenTelemetry spans, if the usual `OTEL_*` variables name a collector.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use opentelemetry::KeyValue;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanBuilder, SpanKind, Status as SpanStatus, TracerProvider};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;

use crate::outcome::{Failure, Object, Status};
use crate::store::CallRecord;

const NAME: &str = env!("CARGO_PKG_NAME");
/// How long the end of the process waits for a collector.
const LAST_WORDS: Duration = Duration::from_millis(250);

static PROVIDER: OnceLock<SdkTracerProvider> = OnceLock::new();

/// It must not be called inside an async runtime. Spans are sent from a thread of their own, or dropped.
pub fn start() -> Result<(), Failure> {
    let variable = |name: &str| std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.is_empty());
    let either =
        |name| variable(&format!("EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("EXPORTER_OTLP_{name}")));
    let is_off = variable("SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
        || variable("TRACES_EXPORTER").is_some_and(|it| !it.contains("otlp"));
    if is_off || either("ENDPOINT").is_none() {
        return Ok(());
    } else if let Some(other) = either("PROTOCOL").filter(|it| it != "http/protobuf") {
        return Err(format!(
            "nothing goes to the OpenTelemetry collector: deskgate speaks http/protobuf, and not {other}"
        )
        .into());
    }
    crate::http::prepare();
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let is_named = variable("SERVICE_NAME").is_some()
        || variable("RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
    let resource = Resource::builder()
        .with_attributes((!is_named).then(|| KeyValue::new("service.name", NAME)))
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    PROVIDER.get_or_init(|| {
        SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build()
    });
    Ok(())
}

pub fn finish() {
    // The record on the disk has whatever this loses.
    PROVIDER.get().inspect(|provider| drop(provider.shutdown_with_timeout(LAST_WORDS)));
}

/// A call that has ended, by the conventions for MCP. `meta` may name the client's own span.
pub fn export(entry: &CallRecord, meta: &Object) {
    let Some(provider) = PROVIDER.get() else { return };
    let is_method =
        entry.tool.contains('/') && !["hook/", "browser/", "sandbox/"].iter().any(|it| entry.tool.starts_with(it));
    let (method, tool) = if is_method { (&*entry.tool, "") } else { ("tools/call", &*entry.tool) };
    let failure = entry.status.filter(|status| *status != Status::Ok).map(|status| status.to_string());
    let shown = |value: Option<String>| value.unwrap_or_default();
    let unless_secret = |text: String| if entry.steps.iter().any(|step| step.secret) { String::new() } else { text };
    let facts = [
        ("mcp.method.name", method.into()),
        ("gen_ai.tool.name", tool.into()),
        ("gen_ai.operation.name", if is_method { "" } else { "execute_tool" }.into()),
        ("error.type", shown(failure.as_ref().map(|_| "tool_error".into()))),
        ("deskgate.call", entry.id.to_string()),
        ("deskgate.client", entry.client.clone()),
        ("deskgate.task", entry.task.clone()),
        ("deskgate.status", shown(entry.status.map(|it| it.to_string()))),
        ("deskgate.verdict", shown(entry.verdict.map(|it| it.to_string()))),
        ("deskgate.kinds", entry.steps.iter().flat_map(|step| &step.kinds).sorted().dedup().join(",")),
        ("deskgate.app", entry.app.clone()),
        ("deskgate.label", unless_secret(entry.label.clone())),
        ("deskgate.reasons", unless_secret(entry.reasons.join("; "))),
        ("deskgate.request", shown(entry.request.clone())),
    ];
    let attributes =
        facts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| KeyValue::new(key, value));
    let carrier: HashMap<String, String> =
        meta.iter().filter_map(|(key, it)| Some((key.clone(), it.as_str()?.into()))).collect();
    let began = SystemTime::now() - Duration::from_secs_f64(entry.duration_ms.unwrap_or_default() / 1000.0);
    let mut span = SpanBuilder::from_name(format!("{method} {tool}").trim_end().to_owned())
        .with_kind(SpanKind::Server)
        .with_start_time(began)
        .with_attributes(attributes)
        .start_with_context(&provider.tracer(NAME), &TraceContextPropagator::new().extract(&carrier));
    span.set_status(failure.map_or(SpanStatus::Unset, SpanStatus::error));
    span.end();
}
