//! The parts of a window that its tree does not cover. "Not there" is said only if there are none.

use super::roles::{self, State};
use super::tree::{Node, Tree};
use crate::policy::Role;

impl Tree {
    /// A sentence on each. With `beyond_view`, what is scrolled away was wanted too.
    pub fn unread(&self, beyond_view: bool) -> Vec<&'static str> {
        let any = |test: &dyn Fn(usize, &Node) -> bool| self.all().any(|(at, node)| test(at, node));
        let is_icon_view = |at: usize, node: &Node| {
            let in_list = node.parent.and_then(|parent| self.nodes.get(parent)).is_some_and(|it| it.role == Role::List);
            let has_icons = node.role == Role::List && node.number == roles::LAYERED_PANE && node.child_count > 0;
            let is_view = has_icons || (in_list && node.number == roles::PANEL && node.role == Role::Group);
            is_view && self.below(at).next().is_none() && self.is_large(node)
        };
        let gaps = [
            (!self.complete, "The window has more controls than could be read."),
            (
                self.painted().next().is_some(),
                "The app paints a large area itself: only a screenshot shows what is there.",
            ),
            (
                any(&is_icon_view),
                "The icon view does not list its items: switch the app to its list view, or use file_list or a screenshot.",
            ),
            (
                any(&|at, _| self.is_doubtful(at)),
                "After sorting or renaming, this list keeps old names on its rows until the app's Reload is used.",
            ),
            (
                beyond_view && self.has_rows_out_of_view(),
                "A table's rows that are out of view were not read: scroll, or use read_text on a sheet.",
            ),
        ];
        gaps.into_iter().filter(|(has, _)| *has).map(|(_, gap)| gap).collect()
    }

    /// Whether something may be selected where it cannot be read.
    pub fn may_hide_selection(&self) -> bool {
        let is_in_text = self.nodes.iter().any(|node| node.is_focused() && node.role.takes_text());
        !is_in_text && self.painted().any(|area| area.states.has(State::Focusable))
    }

    /// The large areas that the app paints itself. Qt's text field holds one that only shows its text.
    fn painted(&self) -> impl Iterator<Item = &Node> {
        // A browser has empty layers over its page.
        let has_page = self.top.toolkit.shows_pages() && self.nodes.iter().any(|it| it.number == roles::WEB_DOCUMENT);
        let is_painted = move |(at, node): &(usize, &Node)| match has_page {
            true => node.role == Role::Canvas && self.is_web(*at),
            false => {
                node.role == Role::Canvas || (self.is_opaque(*at, node) && self.within(*at, Role::Field).is_none())
            }
        };
        self.all().filter(|(_, node)| self.is_large(node)).filter(is_painted).map(|(_, node)| node)
    }

    fn is_large(&self, node: &Node) -> bool {
        node.bounds.is_some_and(|it| it.area() * 10 >= self.top.bounds.area())
    }

    pub fn has_rows_out_of_view(&self) -> bool {
        self.all().any(|(at, table)| {
            let is_table = table.role == Role::Sheet || (table.role == Role::List && !self.is_web(at));
            let read = || self.below(at).filter(|(_, node)| node.parent == Some(at)).count() as i32;
            is_table && table.states.has(State::ManagesDescendants) && read() < table.child_count
        })
    }
}
