//! A part of a tree as running text.

use super::top::Toolkit;
use super::tree::Tree;
use crate::policy::{Control, Role};

/// The roles that stand within a line: images, links, plain text, and what is set above or below it.
const INLINE: [u32; 5] = [27, 88, 116, 122, 123];
/// Cells, and the headings of columns and rows.
const CELLS: [u32; 5] = [10, 47, 56, 57, 58];

impl Tree {
    /// Without the fields that are secret.
    pub fn text(&self, at: usize, is_secret: &dyn Fn(&Control) -> bool) -> String {
        let mut text = String::new();
        self.gather(at, is_secret, &mut text);
        if self.nodes.get(at).is_some_and(|node| node.role == Role::Field) && text.ends_with('\n') {
            text.pop();
        }
        text
    }

    /// Whether only the paragraphs in view are in the tree.
    pub fn is_paged(&self, at: usize) -> bool {
        self.nodes.get(at).is_some_and(|node| node.number == super::roles::TEXT_DOCUMENT)
    }

    fn gather(&self, at: usize, is_secret: &dyn Fn(&Control) -> bool, text: &mut String) {
        let Some(node) = self.nodes.get(at).filter(|node| !node.role.takes_text() || !is_secret(&self.control(at)))
        else {
            return;
        };
        let mut children = self.below(at).filter(|(_, it)| it.parent == Some(at)).map(|(at, _)| at).peekable();
        let has_marks = node.text.contains('\u{fffc}');
        if matches!(node.role, Role::Field | Role::ComboBox | Role::Terminal) && !has_marks {
            *text += &node.text;
            text.push('\n');
            return;
        } else if children.peek().is_none() {
            *text += &if node.text.is_empty() { node.name.clone() } else { node.text.replace('\u{fffc}', "") };
        } else if self.top.toolkit == Toolkit::Gecko {
            // Its text has a mark in the place of each child.
            for piece in node.text.split('\u{fffc}') {
                *text += piece;
                children.next().into_iter().for_each(|child| self.gather(child, is_secret, text));
            }
        }
        children.for_each(|child| self.gather(child, is_secret, text));
        if CELLS.contains(&node.number) {
            text.truncate(text.trim_end_matches([' ', '\n']).len().max(text.len().saturating_sub(1)));
            text.push('\t');
        } else if !INLINE.contains(&node.number) && !text.is_empty() && !text.ends_with('\n') {
            text.truncate(text.trim_end_matches(['\t', ' ']).len());
            text.push('\n');
        }
    }
}
