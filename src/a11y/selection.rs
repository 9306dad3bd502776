//! What is selected in a window. A thing is named only if its name can be believed, and is otherwise counted.

use itertools::Itertools;

use super::tree::{Node, Tree};
use super::{Cell, Range, Reader, roles};
use crate::policy::Role;
use crate::text::{clip, counted};

/// Of more than the most, only a few are named.
const MOST_NAMED: usize = 200;
const FEW: usize = 5;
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
    /// More may be selected out of view.
    pub is_partial: bool,
    /// It is what the status bar says, which an app may bring up to date late.
    pub is_summary: bool,
}

impl Selection {
    /// `total` is `None` if more may be selected out of view.
    fn many(names: Vec<String>, total: Option<usize>, status: Option<String>) -> Self {
        let said = match total {
            Some(total) => vec![format!("{}, such as {}", counted(total, "item"), names.iter().take(FEW).join(", "))],
            None => ["an unknown number of items".into()].into_iter().chain(status).chain(names).collect(),
        };
        Self { said, has_unnamed: total.is_some(), is_partial: total.is_none(), ..Self::default() }
    }
}

impl Reader {
    /// Of the focused list or sheet, or else of the largest. Where a list does not say, its status bar usually does.
    pub fn selection(&self, window: &Tree) -> Selection {
        // Thunar calls the pane around its list a list too.
        let is_pane = |at: usize| window.below(at).any(|(_, it)| it.role == Role::List && it.parent == Some(at));
        let is_list = |at: usize, node: &Node| match node.role {
            Role::List => window.within(at, Role::ComboBox).is_none() && !is_pane(at),
            role => role == Role::Sheet,
        };
        // The current item of each list claims the focus. Qt gives the list's own to what holds it, or only announces it.
        let announced = self.announced_focus(window);
        let focus = |at: usize, list: &Node| {
            let claims = |(_, node): (usize, &Node)| node.is_focused();
            let lately = announced.iter().rposition(|id| *id == list.id);
            (window.upwards(at).take(2).any(claims), lately, window.below(at).any(claims))
        };
        let lists = window.all().filter(|(at, node)| is_list(*at, node));
        let best = lists.max_by_key(|(at, list)| (focus(*at, list), list.bounds.map_or(0, |it| it.area())));
        let Some((at, list)) = best else { return Selection::default() };
        if list.role == Role::Sheet {
            return Selection { said: self.rows_of_sheet(window, list).unwrap_or_default(), ..Selection::default() };
        }
        let items = || window.below(at).filter(|(_, node)| node.role == Role::Item);
        let ((names, total), status) = (self.names(window, at, list), window.status());
        let names_another = |name: &String| {
            status.as_ref().is_some_and(|text| text.starts_with(QUOTES) && !text.contains(name.trim_end_matches('…')))
        };
        let is_doubtful = items().any(|(at, _)| window.is_doubtful(at));
        let count = is_doubtful.then(|| self.selected_rows(list)).flatten().map_or(names.len(), |(rows, _)| rows);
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
            _ if total.is_some_and(|total| total <= MOST_NAMED) => {
                return Selection { said: names, ..Selection::default() };
            }
            _ => {
                let unsaid =
                    items().filter(|(_, node)| node.is_selected()).map(|(_, node)| node.name.clone()).collect();
                return Selection { unsaid, ..Selection::many(names, total, status) };
            }
        };
        let unsaid =
            items().filter(|(_, node)| node.is_selected() && said != names).map(|(_, node)| node.id.path.clone());
        Selection {
            unsaid: unsaid.collect(),
            has_unnamed: said.len() > 1,
            is_summary: said != names,
            is_partial: false,
            said,
        }
    }

    /// Of the first selected rows or icons, and how many there are if that can be told.
    fn names(&self, window: &Tree, at: usize, list: &Node) -> (Vec<String>, Option<usize>) {
        let is_selected = |node: &Node| node.role == Role::Item && node.is_selected();
        let row_of = |item: usize| window.upwards(item).find(|(_, it)| it.number == roles::TABLE_ROW).map(|(at, _)| at);
        let is_part = |item: usize, node: &Node| {
            node.number != roles::TREE_ITEM && window.upwards(item).skip(1).any(|(up, it)| up > at && is_selected(it))
        };
        let shown = window.below(at).filter(|(item, node)| is_selected(node) && !is_part(*item, node));
        let shown = shown.unique_by(|(item, _)| row_of(*item).unwrap_or(*item));
        let shown = shown.map(|(item, _)| window.control(item).label().to_owned()).collect_vec();
        // If whole rows are selected, the cells of each are one thing.
        let rows = self.selected_rows(list);
        let width = |cells: usize| rows.filter(|(rows, width)| rows * width == cells).map_or(1, |(_, it)| it.max(1));
        let wanted = |cells: usize| if cells / width(cells) > MOST_NAMED { FEW * width(cells) } else { cells };
        // Rows that are scrolled away are not in the tree, and the icons of some views never say that they are selected.
        let is_whole = window.below(at).filter(|(_, node)| node.parent == Some(at)).count() as i32 >= list.child_count;
        let asked = (!is_whole || shown.is_empty()).then(|| self.selected_labels(window, list, wanted));
        let is_known = is_whole || matches!(asked, Some(Some(_)));
        let (count, cells) = asked.flatten().filter(|(count, _)| *count > 0).unwrap_or((shown.len(), shown));
        let names = cells.chunks(width(count)).filter_map(|row| row.iter().find(|label| !label.is_empty()));
        (names.map(|name| clip(name, 200)).collect(), is_known.then(|| count / width(count)))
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
