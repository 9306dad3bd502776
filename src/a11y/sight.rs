//! Which control of a tree input would reach.

use super::roles::State;
use super::tree::{Node, NodeId, Tree};
use crate::geometry::Point;
use crate::policy::{Control, Role};

/// The control that input would reach. Where the tree leaves several possible, it has them all, the likeliest first.
#[derive(Clone, Debug)]
pub struct Sight {
    pub tree: Tree,
    pub targets: Vec<usize>,
}

impl Sight {
    pub fn at(&self) -> usize {
        self.targets.first().copied().unwrap_or_default()
    }

    pub fn node(&self) -> Option<&Node> {
        self.tree.nodes.get(self.at())
    }

    pub fn control(&self) -> Control {
        self.tree.control(self.at())
    }

    /// Whether input to the target is input to this node.
    pub fn reaches(&self, id: &NodeId) -> bool {
        let Some(wanted) = self.tree.find(id) else { return false };
        let is_below = |at: usize, above: usize| self.tree.upwards(at).any(|(at, _)| at == above);
        // A menu holds its items, and a row may hold a button, but a click on those is no click on it.
        let is_other = |at: usize| {
            let (inner, outer) = (self.tree.control(at), self.tree.control(wanted));
            (inner.role.is_command() || inner.role == Role::Menu) && inner.label() != outer.label()
        };
        let reaches = |target: usize| is_below(wanted, target) || (is_below(target, wanted) && !is_other(target));
        self.targets.iter().copied().any(reaches)
    }
}

/// The control that keys go to when `at` has the focus. A focused row of a web page is no button.
pub fn holder(tree: &Tree, at: usize) -> usize {
    tree.within(at, Role::Sheet).unwrap_or(at)
}

/// The controls at a point of `tree`: the one that the toolkit `picked` if it did, else every one that may be there.
pub fn under(tree: Tree, point: Point, picked: Option<NodeId>, popup: Option<&NodeId>) -> Sight {
    if let Some(leaf) = picked.and_then(|picked| tree.find(&picked)) {
        return Sight { targets: vec![tree.owner(leaf)], tree };
    }
    let first = popup.and_then(|root| tree.find(root)).unwrap_or(0);
    let leaves = |hit: &dyn Fn(&Node) -> bool| -> Vec<usize> {
        let innermost =
            |(at, node): &(usize, &Node)| *at >= first && hit(node) && !tree.below(*at).any(|(_, inner)| hit(inner));
        tree.all().rev().filter(innermost).map(|(at, _)| tree.owner(at).max(first)).collect()
    };
    let mut targets = leaves(&|node| node.contains(point));
    let is_control = |at: &usize| *at > first && tree.nodes.get(*at).is_some_and(|node| node.role.is_operable());
    if !targets.iter().any(is_control) {
        let near = leaves(&|node| {
            node.role.is_command() && node.bounds.is_some_and(|bounds| tree.top.reach(bounds).contains(point))
        });
        targets.splice(..0, near);
    }
    // A popover within the window takes the click, whatever lies beneath it.
    let floats = |at: &usize| tree.upwards(*at).any(|(above, node)| above > first && node.states.has(State::Modal));
    for keep in [&floats as &dyn Fn(&usize) -> bool, &is_control] {
        if targets.iter().any(keep) {
            targets.retain(keep);
        }
    }
    targets.dedup();
    if targets.is_empty() && popup.is_some() {
        targets.push(first);
    }
    Sight { tree, targets }
}
