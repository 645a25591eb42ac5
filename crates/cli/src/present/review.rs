//! What the reviewer claims beside its verdict. It is kept apart from what the engine saw, since nothing verified it.

use super::fit::{Item, Tone};
use super::text::counted;
use agents_base::Result;
use agents_core::approval::Claims;
use agents_core::prompt::render;
use agents_core::report::RequirementStatus::{self, Met, Unchecked, Unmet};
use agents_core::view::RunView;
use agents_run::store::run_dir::RunDir;

/// The doubts first, since they are what a screen must not cut.
pub fn claims(dir: &RunDir, view: &RunView) -> Result<Vec<Item>> {
    let Claims { requirements, limitations, risks } = Claims::of(&view.run, dir)?;
    let with = |status: RequirementStatus| requirements.iter().filter(move |it| it.status == status);
    let unmet = with(Unmet).map(|it| Item::new(format!("Unmet: {}", render::requirement(it)), Tone::Bad));
    let unchecked = with(Unchecked).map(|it| Item::warning(format!("Unchecked: {}", render::requirement(it))));
    let limitations = limitations.iter().map(|it| Item::warning(format!("Limitation: {it}")));
    let risks = risks.iter().map(|it| Item::plain(format!("Risk: {it}")));
    let all = counted(requirements.len() as u64, "requirement");
    let met =
        (!requirements.is_empty()).then(|| Item::plain(format!("It holds {} of {all} to be met.", with(Met).count())));
    Ok(unmet.chain(unchecked).chain(limitations).chain(risks).chain(met).collect())
}
