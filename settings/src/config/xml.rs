//! The XML format: the levels of the JSON format as elements, inside `timemory_xml`.

use roxmltree::{Document, Node};

use super::Entry;
use super::json::{LEVELS, NOT_SETTINGS};

/// The parser recurses, on the stack of the profiled program.
const DEEPEST_NESTING: usize = 32;

pub(super) fn entries(content: &str, file: &str) -> Result<Vec<Entry>, String> {
    if nests_too_deeply(content) {
        return Err(format!("its elements nest more than {DEEPEST_NESTING} deep"));
    }
    let document = Document::parse(content.trim_start())
        .map_err(|cause| format!("it is not valid XML: {cause}"))?;
    let settings = LEVELS
        .iter()
        .fold(document.root_element(), |outer, level| child(outer, level).unwrap_or(outer));
    let entry = |setting: Node| {
        let name = setting.tag_name().name();
        let holder = child(setting, "value").unwrap_or(setting);
        if holder.first_element_child().is_some() {
            return Err(format!("{name} has no <value>"));
        }
        let text: String =
            holder.children().filter(Node::is_text).filter_map(|n| n.text()).collect();
        Ok(Entry::new(name, setting.attribute("value").unwrap_or(&text), file))
    };
    let is_setting =
        |node: &Node| node.is_element() && !NOT_SETTINGS.contains(&node.tag_name().name());
    settings.children().filter(is_setting).map(entry).collect()
}

fn child<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    parent.children().find(|node| node.tag_name().name().eq_ignore_ascii_case(name))
}

fn nests_too_deeply(content: &str) -> bool {
    let mut depth = 0usize;
    content.split('<').skip(1).any(|tag| {
        let tag = tag.split_once('>').map_or(tag, |(tag, _)| tag);
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['!', '?']) && !tag.ends_with('/') {
            depth += 1;
        }
        depth > DEEPEST_NESTING
    })
}
