//! Units that a library has built beforehand.

use lanework_ir::{Function, FunctionId, Links, MemoryId, Module, Space};

use crate::recorder::Recorder;

impl Recorder {
    /// Takes the entry of another module as a unit. Each of its memories in `bound` stands for one that is here.
    ///
    /// It has no check, is safe for any arguments, and writes only local memories of its own. Those keep nothing
    /// between calls, so equal ones are shared.
    pub fn adopt_unit(&mut self, source: &Module, bound: &[(MemoryId, MemoryId)]) -> FunctionId {
        let mut links = Links::default();
        for own in source.memory_ids().filter(|&own| matches!(source[own].space, Space::Local { .. })) {
            if let Some(existing) = self.module.memory_ids().find(|&id| self.module[id] == source[own]) {
                links.bind(own, existing);
            }
        }
        bound.iter().for_each(|&(own, existing)| links.bind(own, existing));
        let function = self.module.link(source, source.entry(), &mut links);
        let unit = self.add_unit(function);
        self.adopted.insert(unit);
        unit
    }

    /// Takes a function that was written for this recorder's [module](Self::module) as a unit.
    pub fn add_own_unit(&mut self, function: Function) -> FunctionId {
        self.add_unit(function)
    }
}
