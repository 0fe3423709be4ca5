//! Compiles the scripts in ports and in hook attributes.

use std::sync::Arc;

use super::{ConstantScript, Emitter, KeyAccess, NodeSite};
use crate::engine::hooks::HookScripts;
use crate::engine::script::bytecode::{Assign, Bytecode, Instruction};
use crate::engine::script::{convert_to_target, parse_script};
use crate::engine::{Hook, KeyUsage, OperandUse, Script};
use crate::protocol::Server;
use crate::syntax::limits::MAX_SCRIPT_BYTES;
use crate::syntax::{Severity, Span};

impl<'a> Emitter<'a> {
    pub(super) fn compile_hooks(&mut self, site: NodeSite<'a>) -> Option<Arc<HookScripts>> {
        let attributes = site
            .element
            .attributes()
            .filter(|attribute| attribute.name.starts_with('_') && !attribute.is_blank());
        let scripts: Vec<_> = attributes
            .filter_map(|attribute| {
                let hook = Hook::from_attribute(attribute.name)?;
                let is_condition = hook.forced_result().is_some();
                Some((
                    hook,
                    self.compile_script(site, attribute.value, attribute.span, is_condition)?,
                ))
            })
            .collect();
        (!scripts.is_empty()).then(|| Arc::new(HookScripts::new(scripts)))
    }

    pub(in crate::engine) fn compile_script(
        &mut self,
        site: NodeSite<'a>,
        text: &'a str,
        span: Span<'a>,
        is_condition: bool,
    ) -> Option<Script> {
        let mut bytecode = self.parse(site, text, span)?;
        if is_condition {
            bytecode.set_operand_use(bytecode.find_key_read(0), OperandUse::Condition);
        }
        if is_condition
            && matches!(
                bytecode.instructions.last(),
                Some(Instruction::Assign(Assign::Existing, _))
            )
        {
            let message = "this condition sets a key, and does not compare it".into();
            self.diagnostics
                .warning("assigning-condition", span, message)
                .help("compare with `==`");
        }
        if bytecode.has_unused_value {
            let message =
                "a part of this script has no effect: only the last statement is its value".into();
            self.diagnostics
                .warning("dropped-value", span, message)
                .help("join conditions with `&&` or `||`");
        }
        if bytecode.list_calls().any(|function| function.needs_transforms()) {
            self.out.add_endpoint(Server::Transforms, false);
        }
        let (script, first) = (Script::new(&bytecode), self.out.accesses.len());
        let starts_with_unknown_value = matches!(
            bytecode.uses.first(),
            Some(&(slot, KeyUsage::Read { .. })) if self.out.blackboard.get(slot).is_none()
        );
        if !starts_with_unknown_value && bytecode.is_cheap() {
            let accesses = first..first + bytecode.uses.len();
            self.out.constant_scripts.push(ConstantScript {
                script: script.clone(),
                accesses,
                span,
                is_condition,
            });
        }
        let access = |(slot, usage)| KeyAccess { slot, node: site.node, span, usage };
        self.out.accesses.extend(bytecode.uses.into_iter().map(access));
        Some(script)
    }

    fn parse(&mut self, site: NodeSite, text: &str, span: Span) -> Option<Bytecode> {
        if self.script_bytes > MAX_SCRIPT_BYTES {
            return None;
        }
        self.script_bytes += text.len();
        if self.script_bytes > MAX_SCRIPT_BYTES {
            let message = format!("the scripts exceed {} MiB in total", MAX_SCRIPT_BYTES >> 20);
            self.diagnostics.add(Severity::Error, "too-large", &span.source.name, message);
            return None;
        }
        let bytecode =
            parse_script(text, site.scope, &mut self.out.blackboard).and_then(|bytecode| {
                let mut literals = bytecode.pose_literals.iter();
                literals
                    .try_for_each(|literal| convert_to_target(literal, self.places).map(drop))?;
                Ok(bytecode)
            });
        let report_error = |reason: &String| {
            self.diagnostics.error("bad-script", span, format!("in the script `{text}`, {reason}"));
        };
        bytecode.inspect_err(report_error).ok()
    }
}
