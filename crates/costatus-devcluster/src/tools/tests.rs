use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use std::fs;

use super::releases::{ETCD, PROGRAMS};
use super::*;

type Site = HashMap<String, Vec<u8>>;

fn archive_path() -> String {
    format!("/v{ETCD}/etcd-v{ETCD}-linux-amd64.tar.gz")
}

/// Both projects' download sites, in which each program's content is its name.
fn site() -> Site {
    let mut site = Site::new();
    for name in PROGRAMS {
        let path = format!("/v{KUBERNETES}/bin/linux/amd64/{name}");
        site.insert(format!("{path}.sha256"), hex::encode(Sha256::digest(name)).into());
        site.insert(path, name.into());
    }
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for name in ["etcdctl", "etcd"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(name.len() as u64);
        tar.append_data(&mut header, format!("release/{name}"), name.as_bytes()).unwrap();
    }
    let archive = tar.into_inner().unwrap().finish().unwrap();
    let sum = hex::encode(Sha256::digest(&archive));
    let sums = format!("00  etcd-v{ETCD}-linux-arm64.tar.gz\n{sum}  etcd-v{ETCD}-linux-amd64.tar.gz\n");
    site.insert(format!("/v{ETCD}/SHA256SUMS"), sums.into());
    site.insert(archive_path(), archive);
    site
}

fn install_from(site: Site, prefix: &Path) -> Result<Tools> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let found = site.get(head[0].split(' ').nth(1).unwrap());
            let (code, body) = found.map_or((404, &[][..]), |body| (200, body));
            write!(stream, "HTTP/1.1 {code} -\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });
    let releases = Releases { kubernetes: url.clone(), etcd: url, arch: "amd64" };
    install_once(prefix, |_| releases.install(&prefix.join("bin")))
}

fn fill(prefix: &Path, names: &[&str]) {
    fs::create_dir_all(prefix.join("bin")).unwrap();
    for name in SERVERS.iter().chain(names) {
        fs::write(prefix.join("bin").join(name), name).unwrap();
    }
}

#[test]
fn releases_are_downloaded_and_made_executable() {
    let cache = tempfile::tempdir().unwrap();
    let tools = install_from(site(), &cache.path().join("tools")).unwrap();
    for name in SERVERS.into_iter().chain(["kubectl"]) {
        let path = tools.program(name).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), name);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }
}

#[test]
fn a_download_that_fails_its_checksum_is_not_installed() {
    let scheduler = format!("/v{KUBERNETES}/bin/linux/amd64/kube-scheduler");
    for (path, program) in [(scheduler, "kube-scheduler"), (archive_path(), "etcd")] {
        let (cache, mut site) = (tempfile::tempdir().unwrap(), site());
        site.insert(path.clone(), b"tampered".into());
        let error = install_from(site, &cache.path().join("tools")).unwrap_err().to_string();
        assert!(error.contains(&format!("{path} has the checksum")), "{error}");
        assert!(!cache.path().join("tools/bin").join(program).exists());
    }
}

#[test]
fn a_missing_release_names_its_address() {
    let cache = tempfile::tempdir().unwrap();
    let error = install_from(Site::new(), &cache.path().join("tools")).unwrap_err().to_string();
    assert!(error.contains("kube-apiserver.sha256") && error.contains("404"), "{error}");
}

#[test]
fn concurrent_callers_redo_an_interrupted_install_once() {
    let cache = tempfile::tempdir().unwrap();
    let prefix = cache.path().join("tools");
    fill(&prefix, &["kubectl", "half-written"]);
    let installs = AtomicUsize::new(0);
    let install = |_: &File| {
        installs.fetch_add(1, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(50));
        fill(&prefix, &["kubectl"]);
        Ok(())
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(install_once(&prefix, install).unwrap().program("half-written"), None));
        }
    });
    assert_eq!(installs.into_inner(), 1);
}

#[test]
fn a_given_folder_may_be_a_prefix_and_oc_is_preferred() {
    let prefix = tempfile::tempdir().unwrap();
    fill(prefix.path(), &[]);
    assert!(Tools::at(prefix.path()).unwrap_err().to_string().ends_with("lacks kubectl"));
    fill(prefix.path(), &["kubectl"]);
    assert!(Tools::at(prefix.path()).unwrap().cli().ends_with("bin/kubectl"));
    fill(prefix.path(), &["oc"]);
    assert!(Tools::at(&prefix.path().join("bin")).unwrap().cli().ends_with("bin/oc"));
}
