//! The compiled shaders are valid, and lay the shared structs out as Rust does.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Capability, Decoration};

/// rspirv's own loader stops at `OpExecutionModeId`, which SPIR-V 1.6 uses for workgroup sizes.
fn instructions(words: &[u32]) -> Vec<Instruction> {
    struct List(Vec<Instruction>);
    impl Consumer for List {
        fn initialize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn finalize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
            self.0.push(instruction);
            ParseAction::Continue
        }
    }
    let mut list = List(Vec::new());
    rspirv::binary::parse_words(words, &mut list).unwrap();
    list.0
}

#[test]
fn every_module_passes_spirv_val() {
    let folder = tempfile::tempdir().unwrap();
    for (name, words) in clastic_shaders::ALL {
        let path = folder.path().join(name);
        std::fs::write(&path, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
        let run =
            Command::new("spirv-val").args(["--target-env", "vulkan1.3", "--scalar-block-layout"]).arg(&path).output();
        let run = run.expect("spirv-val is on the PATH; `./dev test` sees to that");
        assert!(run.status.success(), "{name}: {}", String::from_utf8_lossy(&run.stderr));
    }
}

#[test]
fn struct_members_lie_where_rust_puts_them() {
    let structs: HashMap<_, _> =
        clastic_layout::modules().into_iter().flat_map(|module| module.structs).map(|item| (item.name, item)).collect();
    let mut checked = BTreeSet::new();
    for (shader, words) in clastic_shaders::ALL {
        let module = instructions(words);
        let mut shared = HashMap::new();
        for instruction in &module {
            if let [Operand::IdRef(id), Operand::LiteralString(name)] = &instruction.operands[..] {
                shared.extend(structs.get(name.as_str()).map(|item| (*id, item)));
            }
        }
        for instruction in &module {
            use Operand::{Decoration as Is, IdRef, LiteralBit32};
            if let [IdRef(id), LiteralBit32(member), Is(Decoration::Offset), LiteralBit32(offset)] =
                instruction.operands[..]
                && let Some(item) = shared.get(&id)
            {
                let field = &item.fields[member as usize];
                assert_eq!(offset as usize, field.offset, "{}.{} in {shader}", item.name, field.name);
                checked.insert(item.name);
            }
        }
    }
    assert_eq!(checked, structs.keys().copied().collect());
}

#[test]
fn only_the_variants_for_them_need_optional_features() {
    for (name, words) in clastic_shaders::ALL {
        let module = instructions(words);
        let needs = |capability| module.iter().any(|declared| declared.operands == [Operand::Capability(capability)]);
        assert_eq!(needs(Capability::Int64Atomics), name.contains("ATOMIC64"), "{name}");
        assert_eq!(needs(Capability::MeshShadingEXT), name.contains("MESH"), "{name}");
    }
}
