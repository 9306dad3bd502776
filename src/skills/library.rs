//! The skills that there are, and what one of them lacks on this machine.

use std::path::{Path, PathBuf};

use super::Skill;
use crate::config::{ConfigError, Home, Settings, read_text};
use crate::outcome::{Cause, Result, Status};
use crate::policy::{App, Standing};
use crate::router::Router;
use crate::text::{quoted, suggestion};
use crate::tools::{ToolFamily, tool};

const BUILT_IN: [&str; 2] =
    [include_str!("../../assets/skills/form-from-row.yaml"), include_str!("../../assets/skills/page-to-note.yaml")];

/// The user's skills, each with its file, and then the built-in ones whose names they have not taken.
pub struct Library(pub Vec<(Option<PathBuf>, Result<Skill, ConfigError>)>);

impl Library {
    pub fn folder(home: &Home) -> PathBuf {
        home.beside_config("skills")
    }

    pub fn read(home: &Home) -> Self {
        let is_skill = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
        };
        let listed = std::fs::read_dir(Self::folder(home)).into_iter().flatten().flatten();
        let mut files: Vec<PathBuf> = listed.map(|entry| entry.path()).filter(is_skill).collect();
        files.sort();
        let mut library = Self(Vec::new());
        for file in files {
            let skill = Self::open(&file).and_then(|skill| match library.get(&skill.name) {
                Some(_) => {
                    let what = format!("another file has a skill called {}", quoted(&skill.name));
                    Err(ConfigError::new(&file, None, what))
                }
                None => Ok(skill),
            });
            library.0.push((Some(file), skill));
        }
        for skill in BUILT_IN.map(|text| Skill::parse(Path::new("built in"), text)) {
            let is_known = |name| library.get(name).is_some() || library.broken(name).is_some();
            if !skill.as_ref().is_ok_and(|skill| is_known(&skill.name)) {
                library.0.push((None, skill));
            }
        }
        library
    }

    pub fn open(file: &Path) -> Result<Skill, ConfigError> {
        Skill::parse(file, &read_text(file)?.ok_or_else(|| ConfigError::new(file, None, "there is no such file"))?)
    }

    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.0.iter().filter_map(|(_, skill)| skill.as_ref().ok())
    }

    pub fn named(&self, name: &str) -> Result<Skill> {
        self.get(name).cloned().ok_or_else(|| match self.broken(name) {
            Some(error) => Status::Failed.because(format!("The skill does not load: {error}.")),
            None => {
                let hint = suggestion(name, self.skills().map(|skill| skill.name.as_str()));
                Status::NotFound.because(format!("There is no skill {}.{hint}", quoted(name)))
            }
        })
    }

    fn get(&self, name: &str) -> Option<&Skill> {
        self.skills().find(|skill| skill.name == name)
    }

    fn broken(&self, name: &str) -> Option<&ConfigError> {
        let is_named =
            |file: &Option<PathBuf>| file.as_ref().and_then(|file| file.file_stem()).is_some_and(|stem| stem == name);
        self.0.iter().filter(|(file, _)| is_named(file)).find_map(|(_, skill)| skill.as_ref().err())
    }
}

/// The tools that a capability could be now, or why there is none.
pub fn tools_for(router: &Router, capability: &str) -> Result<Vec<String>> {
    let (settings, registry) = (router.settings(), router.registry()?);
    let names = settings.capabilities.get(capability).into_iter().flatten();
    let tried = names.map(|name| registry.callable(&settings, &router.upstreams, name));
    let (found, refused): (Vec<_>, Vec<_>) = tried.partition(Result::is_ok);
    if !found.is_empty() {
        return Ok(found.into_iter().flatten().map(|entry| entry.name.clone()).collect());
    }
    let shown = quoted(capability);
    Err(match refused.into_iter().find_map(Result::err) {
        Some(refusal) => refusal.preceded_by(&format!("No tool has the capability {shown} now.")),
        None => Status::NotFound
            .because(format!("The config has no tool for the capability {shown}."))
            .caused_by(Cause::NoMapping),
    })
}

/// A sentence on each thing that would stop it here.
pub fn missing(router: &Router, skill: &Skill) -> Vec<String> {
    let (settings, mut lacks) = (router.settings(), Vec::new());
    for capability in &skill.capabilities {
        match tools_for(router, capability) {
            Ok(tools) => lacks.extend(tools.first().and_then(|name| unusable(&settings, name))),
            Err(refusal) => lacks.push(refusal.what),
        }
    }
    let on_screen = skill.workflow.iter().filter(|stage| stage.capability.starts_with("desktop."));
    for app in on_screen.filter_map(|stage| stage.with.as_ref()?.get("app")?.as_str()).filter(|app| !app.contains("{{"))
    {
        if settings.policy.apps.standing(&App::at(app)) != Standing::Allowed {
            lacks.push(format!("The app {} is not allowed.", quoted(app)));
        }
    }
    let mut seen = std::collections::HashSet::new();
    lacks.retain(|lack| seen.insert(lack.clone()));
    lacks
}

fn unusable(settings: &Settings, name: &str) -> Option<String> {
    let (tool, policy) = (tool(name)?, &settings.policy);
    let lack = match tool.family {
        _ if tool.changes() && policy.observe_only => "The profile only looks.",
        ToolFamily::Files if policy.files.roots.is_empty() => "The config lists no folder under files.roots.",
        ToolFamily::Screen if tool.changes() && policy.apps.allow.is_empty() => "No app is allowed.",
        _ => return None,
    };
    Some(lack.into())
}
