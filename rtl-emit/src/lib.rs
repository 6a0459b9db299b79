//! A handshake graph as hardware: the netlist, its SystemVerilog text and its simulator.
