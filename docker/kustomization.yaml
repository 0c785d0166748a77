# kubectl apply -k docker. It is here, and not in kubernetes/, so that it can use Compose's configuration files.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/replicas.yaml
  - kubernetes/valkey.yaml
  - kubernetes/haproxy.yaml
configMapGenerator:
  - {name: followspot-haproxy, files: [haproxy.cfg]}
  - {name: followspot-valkey, files: [valkey.conf]}
images:
  - {name: followspot, newName: followspot, newTag: latest}
  - {name: haproxy, newTag: 3.2-alpine}
  - {name: valkey/valkey, newTag: 9-alpine}
