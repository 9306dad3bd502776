//! The values that a script gives its variables, so that a word with one in it need not be taken for any text.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Known, Word};

const MOST_TEXTS: usize = 200;

/// `None` stands for any value.
#[derive(Debug, Default)]
pub struct Variables(HashMap<String, Option<Vec<Word>>>);

impl Variables {
    pub fn add(&mut self, name: &str, values: Option<Vec<Word>>) {
        let all = self.0.entry(name.into()).or_insert(Some(Vec::new()));
        *all = all.take().zip(values).map(|(mut all, more)| {
            all.extend(more);
            all
        });
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Adds what every command starts with. The working folder's name is the script's to choose, like a pattern's.
    pub fn with_usual(mut self) -> Self {
        self.add("HOME", Some(vec![Word::literal("/home")]));
        // bash sets these by itself.
        ["_", "REPLY", "MAPFILE"].into_iter().for_each(|name| self.add(name, None));
        self.add("USER", Some(vec![Word::literal("user")]));
        self.add("PWD", Some(vec![Word { text: "/".into(), known: Known::Pattern }]));
        self
    }

    /// Every text that a word may turn into, if it stays one word. With `names`, a pattern stands for the files it matches.
    pub fn texts(&self, word: &Word, names: bool) -> Option<Vec<String>> {
        if word.known < Known::Quoted {
            return Some(vec![word.text.clone()]);
        }
        let mut used = Vec::new();
        word.with_variables(&mut |name| {
            used.push(name.to_owned());
            Some(String::new())
        })?;
        let stays = |value: &Word| match word.known {
            Known::Quoted => value.known == Known::Literal || (names && value.known == Known::Pattern),
            _ => value.as_literal().is_some_and(|text| !text.contains([' ', '\t', '\n', '*', '?', '['])),
        };
        // It is empty until it is set, and where its `$` was quoted it is no variable.
        let choices = |name: &String| {
            let values = self.0.get(name)?.as_ref().filter(|values| values.iter().all(stays))?;
            Some(values.iter().map(|value| value.text.clone()).chain([String::new(), format!("${name}")]).collect_vec())
        };
        let choices = used.iter().map(choices).collect::<Option<Vec<_>>>()?;
        choices.iter().try_fold(1, |count: usize, values| Some(count * values.len()).filter(|it| *it <= MOST_TEXTS))?;
        let text = |values: Vec<String>| {
            let mut values = values.into_iter();
            word.with_variables(&mut |_| values.next())
        };
        choices.into_iter().multi_cartesian_product().map(text).collect()
    }
}
