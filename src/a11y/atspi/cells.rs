//! Tables that are too large to be asked for all of their cells.

use futures_util::{StreamExt, stream};

use super::bus::{ACCESSIBLE, Asker, SELECTION, TABLE, TEXT, VALUE};
use super::roles::State;
use super::top::Top;
use super::tree::{Node, NodeId, Tree};
use super::{Blind, GLANCE, Reader, SURVEY};
use crate::a11y::{Cell, MOST_NODES, Range, Scope, Wish};
use crate::geometry::Point;
use crate::policy::Role;

const IN_FLIGHT: usize = 48;
/// Cells that are read within one deadline.
const CHUNK: usize = 1000;

impl Reader {
    /// What each cell of a range shows, row by row.
    pub fn cells(&self, sheet: &NodeId, range: Range) -> Result<Vec<String>, Blind> {
        let mut texts = Vec::new();
        for chunk in range.cells().collect::<Vec<_>>().chunks(CHUNK) {
            let read = self.ask(SURVEY, async |ask| {
                let text = async |cell: &Cell| ask.cell_text(&ask.cell(sheet, *cell).await?).await;
                let read: Vec<_> = stream::iter(chunk).map(text).buffered(IN_FLIGHT).collect().await;
                read.into_iter().collect::<Option<Vec<_>>>().ok_or(if ask.is_late() {
                    Blind::Frozen
                } else {
                    Blind::NoMatch
                })
            });
            texts.extend(read?);
        }
        Ok(texts)
    }

    /// What is in view of a sheet.
    pub fn cells_in_view(&self, of: &Tree, sheet: &Node) -> Option<Range> {
        self.glance(async |ask| ask.view(&of.top, sheet).await).ok()?
    }

    /// The first and the last selected cell and how many there are. Without a selection, the cursor's if it is in view.
    pub fn selected_cells(&self, of: &Tree, sheet: &Node) -> Option<(Range, usize)> {
        let read = self.glance(async |ask| {
            let count: i32 = ask.get(&sheet.id, SELECTION, "NSelectedChildren").await?;
            let place = async |nth: i32| {
                ask.place(sheet, &ask.node(&sheet.id, SELECTION, "GetSelectedChild", &nth).await?).await
            };
            if count != 0 {
                return Some((Range::between(place(0).await?, place(count - 1).await?), count.unsigned_abs() as usize));
            }
            let (_, cursor) = of
                .all()
                .find(|(at, node)| node.is_focused() && of.within(*at, Role::Sheet).is_some_and(|it| it != *at))?;
            ask.place(sheet, &cursor.id).await.map(|cell| (Range(cell, cell), 1))
        });
        read.ok()?
    }

    /// How many whole rows of a list are selected, shown or not, and how many cells a row has.
    pub(in crate::a11y) fn selected_rows(&self, list: &Node) -> Option<(usize, usize)> {
        let get = async |ask: &Asker<'_>, name| usize::try_from(ask.get::<i32>(&list.id, TABLE, name).await?).ok();
        self.ask(GLANCE, async |ask| get(ask, "NSelectedRows").await.zip(get(ask, "NColumns").await))
    }

    /// How many of a list's children are selected, shown or not, and the labels of as many of those as are `wanted`.
    pub(in crate::a11y) fn selected_labels(
        &self,
        of: &Tree,
        list: &Node,
        wanted: impl Fn(usize) -> usize,
    ) -> Option<(usize, Vec<String>)> {
        self.ask(SURVEY, async |ask| {
            let (count, first): (usize, Vec<_>) = match ask.get::<i32>(&list.id, SELECTION, "NSelectedChildren").await {
                Some(count) => {
                    let (count, child) = (usize::try_from(count).ok()?, "GetSelectedChild");
                    let child = async |nth: usize| ask.node(&list.id, SELECTION, child, &(nth as i32)).await;
                    (count, stream::iter(0..wanted(count)).map(child).buffered(IN_FLIGHT).collect().await)
                }
                // Qt has to be asked about each.
                None => {
                    let all = ask.children((list.child_count <= MOST_NODES as i32).then_some(&list.id)?).await;
                    let chosen = async |id: NodeId| ask.states(&id).await?.has(State::Selected).then_some(id);
                    let mut all: Vec<_> = stream::iter(all).map(chosen).buffered(IN_FLIGHT).collect().await;
                    all.retain(Option::is_some);
                    (all.len(), all)
                }
            };
            let label = async |id: NodeId| {
                ask.walk(&of.top, &id, Wish::just(Scope::Folded)).await.control(0).label().to_owned()
            };
            let labels = stream::iter(first.into_iter().flatten().take(wanted(count))).map(label).buffered(IN_FLIGHT);
            Some((count, labels.collect().await)).filter(|_| !ask.is_late())
        })
    }

    /// The number in a cell, however it is shown.
    pub fn number(&self, sheet: &NodeId, cell: Cell) -> Option<f64> {
        self.glance(async |ask| ask.get(&ask.cell(sheet, cell).await?, VALUE, "CurrentValue").await).ok()?
    }

    /// Whether the cursor is on this cell, and nothing else is selected.
    pub fn is_cursor_on(&self, sheet: &NodeId, cell: Cell) -> bool {
        let read = self.glance(async |ask| {
            let is_alone = ask.get::<i32>(sheet, SELECTION, "NSelectedChildren").await? == 0;
            Some(is_alone && ask.states(&ask.cell(sheet, cell).await?).await?.has(State::Focused))
        });
        read == Ok(Some(true))
    }
}

impl Asker<'_> {
    pub(super) async fn cell(&self, table: &NodeId, cell: Cell) -> Option<NodeId> {
        self.node(table, TABLE, "GetAccessibleAt", &(cell.row, cell.column)).await
    }

    /// The cells in view, and whether that is all of them. Of a sheet's empty ones, only the cursor's and `wanted`.
    pub(super) async fn visible_cells(&self, top: &Top, table: &Node, wanted: Option<Cell>) -> (Vec<NodeId>, bool) {
        let Some(view) = self.view(top, table).await else { return (Vec::new(), false) };
        let kept = async |cell: Cell| {
            let id = self.cell(&table.id, cell).await?;
            if table.role != Role::Sheet || Some(cell) == wanted {
                return Some(id);
            }
            let (text, states) = tokio::join!(self.cell_text(&id), self.states(&id));
            (!text?.is_empty() || states?.has(State::Focused)).then_some(id)
        };
        let cells: Vec<_> = stream::iter(view.cells().take(MOST_NODES)).map(kept).buffered(IN_FLIGHT).collect().await;
        (cells.into_iter().flatten().collect(), view.count() <= MOST_NODES)
    }

    async fn view(&self, top: &Top, table: &Node) -> Option<Range> {
        let bounds = table.bounds?;
        let at = async |x: i32, y: i32| self.place(table, &self.hit(top, &table.id, Point { x, y }).await?).await;
        if table.role == Role::Sheet {
            return Some(Range::between(
                at(bounds.x + 4, bounds.y + 4).await?,
                at(bounds.right() - 4, bounds.bottom() - 4).await?,
            ));
        }
        // A list has a row of headings, and may end above the bottom of its view.
        let last = async |name| Some(self.get::<i32>(&table.id, TABLE, name).await?.max(1) - 1);
        let first = at(bounds.x + 12, bounds.y + 36).await.map_or(0, |cell| cell.row - 1).max(0);
        let row = match at(bounds.x + 12, bounds.bottom() - 4).await {
            Some(cell) => cell.row,
            None => last("NRows").await?.min(first + bounds.h / 12),
        };
        Some(Range::between(Cell { row: first, column: 0 }, Cell { row, column: last("NColumns").await? }))
    }

    /// A sheet has more cells than an index can count, and names them by their address.
    async fn place(&self, table: &Node, cell: &NodeId) -> Option<Cell> {
        if table.role == Role::Sheet {
            return self.get::<String>(cell, ACCESSIBLE, "Name").await?.split(' ').find_map(Cell::named);
        }
        let index: i32 = self.call(cell, ACCESSIBLE, "GetIndexInParent", &()).await?;
        let row = self.call::<i32>(&table.id, TABLE, "GetRowAtIndex", &index).await.filter(|row| *row >= 0)?;
        Some(Cell { row, column: 0 })
    }

    async fn cell_text(&self, cell: &NodeId) -> Option<String> {
        self.call(cell, TEXT, "GetText", &(0i32, -1i32)).await
    }
}
