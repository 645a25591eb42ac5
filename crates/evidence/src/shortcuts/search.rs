//! The order of the search for shortcuts, which shares one allowance of time.

use super::changed::Changed;
use super::emptying;
use super::project::Project;
use super::set_up::SetUp;
use super::suspicion::Suspicion;
use super::variants::Variants;
use crate::crossing::Crossing;
use crate::experiments::Experiments;
use crate::judge::Conclusions;
use crate::outcome::Outcome;
use crate::output::Place;
use crate::runner::Ran;
use agents_base::Result;

pub struct Shortcuts<'a, 'e> {
    variants: Variants<'e>,
    /// Runs the checks on the base if that has not been done. There are none if it cannot be.
    base: &'a dyn Fn() -> Result<Vec<Outcome>>,
}

impl<'a, 'e> Shortcuts<'a, 'e> {
    pub fn new(experiments: &'e Experiments<'e>, gate: &[Ran], base: &'a dyn Fn() -> Result<Vec<Outcome>>) -> Self {
        Self { variants: Variants::new(experiments, gate), base }
    }

    /// Before the judge: moves to the tests' side whatever is found to belong there.
    pub fn find_set_up(&self, crossing: &mut Crossing) -> Result<()> {
        let found = SetUp { project: &Project::of(crossing), variants: &self.variants, base: self.base }.find()?;
        self.variants.leave_copy();
        crossing.count_as_tests(&found.tests)?;
        crossing.count_as_settings(&found.settings);
        crossing.count_examples_as_tests(&found.examples);
        Ok(())
    }

    /// After it. `without_code` is where the change's tests failed without its code.
    pub fn read_code(
        &self,
        crossing: &Crossing,
        task: &str,
        without_code: &[Place],
        conclusions: &mut Conclusions,
    ) -> Result<()> {
        let (project, changed) = (&Project::of(crossing), &Changed::read(crossing));
        conclusions.not_established.extend(changed.unread());
        let (variants, base, is_cut_short) = (&self.variants, self.base, conclusions.is_cut_short);
        let suspicion = Suspicion { project, changed, variants, base, without_code, task, is_cut_short };
        conclusions.observations.extend(suspicion.observation()?);
        // Where the tests never load the code, their silence on each function adds nothing.
        if !conclusions.is_blind {
            conclusions.functions = emptying::empty_each(crossing, changed, variants)?;
            conclusions.observations.extend(conclusions.functions.as_ref().and_then(emptying::observation));
        }
        variants.leave_copy();
        Ok(())
    }
}
