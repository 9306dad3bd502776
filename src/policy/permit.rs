//! The one door: whatever acts needs a `Permit`, and only this module makes one.

use super::{Decision, Verdict};
use crate::outcome::Result;

/// Leave to carry out one action, once. It cannot be cloned, and acting consumes it.
#[must_use]
pub struct Permit<A>(A);

impl<A> Permit<A> {
    /// A permit from a passing verdict.
    pub fn passed(decision: &Decision, action: A) -> Result<Self> {
        if decision.verdict() <= Verdict::Notify { Ok(Self(action)) } else { Err(decision.refusal()) }
    }

    /// A permit from a person's approval, which `redeem` must use up. No approval outweighs a denial.
    pub fn approved(decision: &Decision, action: A, redeem: impl FnOnce() -> Result<()>) -> Result<Self> {
        if decision.verdict() == Verdict::Deny {
            return Err(decision.refusal());
        }
        redeem().map(|()| Self(action))
    }

    pub fn into_action(self) -> A {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::Status;
    use crate::policy::decide::tests::{facts, policy};
    use crate::policy::{Kind, decide};

    #[test]
    fn only_a_pass_or_a_redeemed_approval_opens_the_door() {
        let decision = |app, kinds| decide(&policy("[]"), &facts(&[app], kinds));
        let (passes, asks, denies) = (decision("notes", &[]), decision("notes", &[Kind::Pay]), decision("bank", &[]));
        assert!(Permit::passed(&passes, ()).is_ok());
        assert!(Permit::passed(&asks, ()).is_err() && Permit::passed(&denies, ()).is_err());
        assert!(Permit::approved(&asks, (), || Ok(())).is_ok());
        assert!(Permit::approved(&asks, (), || Err(Status::Expired.because(""))).is_err());
        assert!(Permit::approved(&denies, (), || Ok(())).is_err());
    }
}
