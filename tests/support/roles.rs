//! An operator that has the roles of `manifests/base`, and those that `costatus rbac` prints.

use std::path::Path;

use anyhow::Result;
use costatus_devcluster::{AuditEvent, AuditMark, Identity, Operator, Output};
use kube::ResourceExt;
use kube::api::DynamicObject;

use super::{TestEnv, costatus, repository};

/// The ServiceAccount `costatus` of the test's own operator namespace.
const ACCOUNT: &str = "system:serviceaccount:NAME-operator:costatus";

impl TestEnv {
    /// Applies `manifests/base/rbac.yaml`, moved to the namespace `NAME-operator`.
    pub async fn install_base_roles(&self) -> Result<()> {
        self.cluster.create_namespace(&self.fill("NAME-operator")).await?;
        let yaml = std::fs::read_to_string(repository("manifests/base/rbac.yaml"))?;
        let yaml = yaml.replace("namespace: costatus", "namespace: NAME-operator");
        for mut object in serde_saphyr::from_multiple::<DynamicObject>(&yaml)? {
            // Tests share the ClusterRoles, and each has its own bindings.
            if object.types.as_ref().is_some_and(|types| types.kind == "ClusterRoleBinding") {
                object.metadata.name = Some(format!("NAME-{}", object.name_any()));
            }
            self.apply(&serde_json::to_string(&object)?).await?;
        }
        Ok(())
    }

    /// Starts the test's operator as that ServiceAccount.
    pub async fn confined_operator(&self) -> Result<Operator> {
        let kubeconfig = self.cluster.kubeconfig_as(&Identity::user(self.fill(ACCOUNT)))?;
        self.launch()?.kubeconfig(kubeconfig).start(self.cluster).await
    }

    /// The requests of [`Self::confined_operator`] since `mark`.
    pub async fn confined_requests(&self, mark: AuditMark) -> Result<Vec<AuditEvent>> {
        let (mut requests, user) = (self.cluster.audit_since(mark).await?, self.fill(ACCOUNT));
        requests.retain(|request| request.user == user);
        Ok(requests)
    }

    /// Runs `costatus rbac` on the config that [`Self::config`] would apply.
    pub async fn rbac(&self, spec: &str, flags: &[&str]) -> Result<Output> {
        let head = "apiVersion: costatus.dev/v1\nkind: OperatorConfig\nmetadata: {name: NAME}";
        let (config, namespace) =
            (self.fill(&format!("{head}\nspec: {{{spec}}}")), self.fill("NAME-operator"));
        let args = ["rbac", "-f", "-", "-n", &namespace, "--bundles", &self.bundles().to_string_lossy()];
        self.cluster.run(Path::new(costatus()), &[&args, flags].concat(), &config).await
    }

    /// Pipes [`Self::rbac`] into `kubectl apply`, and returns its warnings.
    pub async fn grant(&self, spec: &str) -> Result<String> {
        let printed = self.rbac(spec, &[]).await?;
        let warnings = printed.stderr.clone();
        self.cluster.kubectl_with_stdin(&["apply", "-f", "-"], &printed.ok()?).await?.ok()?;
        Ok(warnings)
    }
}
