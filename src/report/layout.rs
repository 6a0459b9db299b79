//! Places boxes and routes the edges between them. This is all that knows of graphlay.

use graphlay::{Direction, Edge, Effort, GraphBuilder, LayoutOptions, Node, NodeId, Size};

use super::drawing::Rect;

/// From this many boxes on, speed matters more than the last crossing.
const MANY: usize = 200;

/// A box to place. One that holds others grows to fit them.
pub(super) struct Item {
    pub size: [i32; 2],
    pub parent: Option<usize>,
}

pub(super) struct Link {
    pub ends: [usize; 2],
    /// It goes back to the start of a loop, and so should point up.
    pub goes_back: bool,
}

/// The place of each item, and the route of each link as SVG path data.
pub(super) fn arrange(items: &[Item], links: &[Link]) -> Result<(Vec<Rect>, Vec<String>), graphlay::LayoutError> {
    let id = |number: usize| NodeId(number as u32);
    let mut builder = GraphBuilder::new();
    for Item { size: [width, height], parent } in items {
        builder.add_node(Node {
            size: Size::new((*width).into(), (*height).into()),
            parent: parent.map(id),
            ..Node::default()
        });
    }
    for &Link { ends: [from, to], goes_back } in links {
        builder.add_edge(Edge { reverse_for_ranking: goes_back && from != to, ..Edge::new(id(from), id(to)) });
    }
    let mut options = LayoutOptions::layered_default();
    options.direction = Direction::TopBottom;
    options.spacing.layer_gap = 28.0;
    options.spacing.node_gap = 20.0;
    options.spacing.compound_padding = 14.0;
    options.spacing.compound_header = 22.0;
    if items.len() > MANY {
        options.effort = Effort::Fast;
    }
    let layout = graphlay::layout(&builder.build(), &options)?;
    let boxes = layout.nodes.iter().map(|node| Rect {
        x: (node.center.x - node.size.width / 2.0).round() as i32,
        y: (node.center.y - node.size.height / 2.0).round() as i32,
        width: node.size.width.round() as i32,
        height: node.size.height.round() as i32,
    });
    let routes = layout.edges.iter().map(|route| {
        let points: Vec<_> = route.points.iter().map(|point| format!("{:.0} {:.0}", point.x, point.y)).collect();
        format!("M{}", points.join("L"))
    });
    Ok((boxes.collect(), routes.collect()))
}
