//! Classical logic as XOR-AND graphs, and how Python sees one.

mod decompose;
mod editable;
mod embed;
mod netlist;
pub mod network;
mod optimise;
mod parities;
mod pebble;
mod share;
mod window;

use network::{value, Literal, Network};
use pyo3::prelude::*;

#[pyclass(module = "qpleat._native")]
pub struct Graph(pub Network);

#[pymethods]
impl Graph {
    #[new]
    fn new(inputs: u32) -> Self {
        Graph(Network::new(inputs))
    }

    #[getter]
    fn inputs(&self) -> u32 {
        self.0.inputs
    }

    #[getter]
    fn outputs(&self) -> Vec<Literal> {
        self.0.outputs.clone()
    }

    #[setter]
    fn set_outputs(&mut self, outputs: Vec<Literal>) {
        self.0.outputs = outputs;
    }

    fn __len__(&self) -> usize {
        self.0.nodes.len()
    }

    fn conjoin(&mut self, a: Literal, b: Literal) -> Literal {
        self.0.and(a, b)
    }

    fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        self.0.xor(a, b)
    }

    fn append(&mut self, other: PyRef<'_, Self>, inputs: Vec<Literal>) -> Vec<Literal> {
        let (py, other) = (other.py(), &other.0);
        py.detach(|| self.0.append(other, &inputs))
    }

    fn cleaned(&self, py: Python<'_>) -> Self {
        py.detach(|| Graph(self.0.cleaned()))
    }

    fn optimised(&self, py: Python<'_>, level: u8) -> Self {
        py.detach(|| Graph(optimise::optimised(&self.0, level)))
    }

    fn census(&self, py: Python<'_>) -> (usize, usize) {
        py.detach(|| {
            let live = self.0.live();
            let count =
                |is_xor| self.0.gates().filter(|&n| live[n] && self.0.nodes[n].is_xor == is_xor).count();
            (count(false), count(true))
        })
    }

    fn simulate(&self, py: Python<'_>, inputs: Vec<u64>) -> Vec<u64> {
        py.detach(|| {
            let words = self.0.simulate(&inputs);
            self.0.outputs.iter().map(|&output| value(&words, output)).collect()
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    netlist::register(module)?;
    module.add_class::<embed::Embedder>()?;
    module.add_class::<Graph>()
}

#[cfg(test)]
mod tests;
