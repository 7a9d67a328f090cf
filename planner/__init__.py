"""Install and upgrade software on Kubernetes, storage drivers first."""

__version__ = "0.1.0"
