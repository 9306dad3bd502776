//! What is selected in a window. A thing is named only if its name can be believed, and is otherwise counted.

use itertools::Itertools;

use super::tree::{Node, Tree};
use super::{Cell, Range, Reader};
use crate::policy::Role;
use crate::text::{clip, counted};

const MOST_NAMED: usize = 200;
/// How much of a sheet's selection is spelt out.
const MOST_ROWS: i32 = 10;
const MOST_COLUMNS: i32 = 6;
const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

#[derive(Default)]
pub struct Selection {
    /// For a card.
    pub said: Vec<String>,
    /// What tells it from another selection that is said in the same words.
    pub unsaid: Vec<String>,
    /// There are things that `said` only counts.
    pub has_unnamed: bool,
    /// It is what the status bar says, which an app may bring up to date late.
    pub is_summary: bool,
}

impl Reader {
    /// Of the focused or else the largest list or sheet. Where a list does not say, its status bar usually does.
    pub fn selection(&self, window: &Tree) -> Selection {
        let is_list = |at: usize, node: &Node| match node.role {
            Role::List => window.within(at, Role::ComboBox).is_none(),
            role => role == Role::Sheet,
        };
        let has_focus = |at: usize, list: &Node| list.is_focused() || window.below(at).any(|(_, it)| it.is_focused());
        let lists = window.all().filter(|(at, node)| is_list(*at, node));
        let best = lists.max_by_key(|(at, list)| (has_focus(*at, list), list.bounds.map_or(0, |it| it.area())));
        let Some((at, list)) = best else { return Selection::default() };
        if list.role == Role::Sheet {
            return Selection { said: self.rows_of_sheet(window, list).unwrap_or_default(), ..Selection::default() };
        }
        let items = || window.below(at).filter(|(_, node)| node.role == Role::Item);
        let (names, status) = (self.names(window, at, list), window.status());
        let names_another = |name: &String| {
            status.as_ref().is_some_and(|text| text.starts_with(QUOTES) && !text.contains(name.trim_end_matches('…')))
        };
        let is_doubtful = items().any(|(at, _)| window.is_doubtful(at));
        let count = is_doubtful.then(|| self.selected_rows(list)).flatten().unwrap_or(names.len());
        let said = match (names.as_slice(), &status) {
            ([], _) if items().next().is_none() => status.into_iter().collect(),
            ([name], _) if count == 1 && names_another(name) => status.into_iter().collect(),
            ([name], Some(text)) if count == 1 && text.split(QUOTES).any(|part| part == name) => names.clone(),
            _ if is_doubtful && count > 0 => {
                [format!("{} that the app does not name reliably", counted(count, "item"))]
                    .into_iter()
                    .chain(status)
                    .collect()
            }
            _ => return Selection { said: names, ..Selection::default() },
        };
        let unsaid =
            items().filter(|(_, node)| node.is_selected() && said != names).map(|(_, node)| node.id.path.clone());
        Selection { unsaid: unsaid.collect(), has_unnamed: said.len() > 1, is_summary: said != names, said }
    }

    fn names(&self, window: &Tree, at: usize, list: &Node) -> Vec<String> {
        // Rows that are scrolled away are not in the tree, but may be selected.
        if (window.below(at).filter(|(_, node)| node.parent == Some(at)).count() as i32) < list.child_count
            && let Some(names) = self.selected_names(list, MOST_NAMED).filter(|names| !names.is_empty())
        {
            return names;
        }
        let mut rows: Vec<(i32, String)> = Vec::new();
        for (item, node) in window.below(at).filter(|(_, node)| node.role == Role::Item && node.is_selected()) {
            let (row, label) = (node.bounds.map_or(0, |bounds| bounds.y), window.control(item).label().to_owned());
            // The cells of one row are one thing, while icons side by side are several.
            let same_row =
                rows.last().is_some_and(|(last, _)| *last == row) && node.bounds.is_some_and(|bounds| bounds.h < 48);
            if !label.is_empty() && !same_row && rows.last().is_none_or(|(_, last)| *last != label) {
                rows.push((row, clip(&label, 200)));
            }
        }
        rows.into_iter().map(|(_, label)| label).take(MOST_NAMED).collect()
    }

    /// The selected range, and how each of its first rows begins.
    fn rows_of_sheet(&self, window: &Tree, sheet: &Node) -> Option<Vec<String>> {
        let (range @ Range(first, last), count) = self.selected_cells(window, sheet)?;
        if count != range.count() {
            return Some(vec![format!("{} in several places", counted(count, "cell"))]);
        }
        let end = Cell { row: last.row.min(first.row + MOST_ROWS - 1), column: MOST_COLUMNS - 1 };
        let shown = Range(Cell { column: 0, ..first }, end);
        let texts = self.cells(&sheet.id, shown).ok()?;
        let rows = texts.chunks(shown.width()).zip(first.row + 1..).filter_map(|(cells, number)| {
            let filled = cells.iter().filter(|text| !text.is_empty()).map(|text| clip(text, 40)).join(", ");
            (!filled.is_empty()).then(|| format!("row {number}: {filled}"))
        });
        let more = (last.row > end.row).then(|| format!("and {}", counted((last.row - end.row) as usize, "more row")));
        Some([range.to_string()].into_iter().chain(rows).chain(more).collect())
    }
}

impl Tree {
    fn status(&self) -> Option<String> {
        let (at, bar) = self.all().find(|(_, node)| node.role == Role::StatusBar)?;
        let mut parts = [bar].into_iter().chain(self.below(at).map(|(_, node)| node));
        parts.find(|node| !node.name.is_empty()).map(|node| node.name.clone())
    }
}
